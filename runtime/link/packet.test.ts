import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatJoinToken, parseJoinToken } from './join-token.ts';
import { PacketCipher } from './packet.ts';

const key = new Uint8Array(32).fill(1);
const pair = () => [1, 2].map(() => new PacketCipher({ sending: key, receiving: key }));

test('in any order and with any repeats, each packet opens once', () => {
  const property = (order) => {
    const [sender, receiver] = pair();
    const packets = Array.from({ length: 50 }, (_, index) => sender.seal(Uint8Array.of(index)));
    const opened = order.map((index) => receiver.open(packets[index])).filter((result) => result !== 'replayed');
    expect(opened.map(([index]) => index)).toEqual([...new Set(order)]);
  };
  fc.assert(fc.property(fc.array(fc.nat(49), { maxLength: 150, size: 'max' }), property), { seed: 1, numRuns: 50 });
});

test('nonces go on past the 15 bits that are sent, and an old packet does not come round again', () => {
  const [sender, receiver] = pair();
  const first = sender.seal(Uint8Array.of(1));
  for (let nonce = 1; nonce < 70_000; nonce++) {
    const packet = sender.seal(Uint8Array.of(2));
    if (nonce % 1000 > 0) continue;
    expect(receiver.open(packet)).toEqual(Uint8Array.of(2));
    expect(receiver.open(first)).toBeTypeOf('string');
  }
});

test('a join token survives being wrapped across lines, and no slip of one character gets past it', () => {
  const token = { name: 'pi-1', isShared: false, rootKey: key, gatewayKey: key, secret: key.subarray(16) };
  const text = formatJoinToken(token);
  expect(parseJoinToken(` ${text.slice(0, 70)}\r\n${text.slice(70)}\n`)).toEqual(token);
  for (let index = 0; index < text.length - 1; index++) {
    const slip = text.slice(0, index) + (text[index] === 'A' ? 'B' : 'A') + text.slice(index + 1);
    for (const wrong of [slip, text.slice(0, index)])
      expect(() => parseJoinToken(wrong)).toThrow('not a whole join token');
  }
});
