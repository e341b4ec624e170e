import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FrameReceiver } from './frame-receiver.ts';
import { FrameSender } from './frame-sender.ts';
import { readFrame, writeFrame } from './frames.ts';
import { crc16, encodeFrame, FrameDecoder, framingOverhead } from './framing.ts';

const SEEDED = { seed: 1, numRuns: 300 };
const bytes = (minLength, maxLength) => fc.uint8Array({ minLength, maxLength, size: 'max' });
// Long runs without a zero are where stuffing goes wrong.
const payloads = fc.oneof(
  bytes(1, 600),
  fc.integer({ min: 245, max: 515 }).map((length) => new Uint8Array(length).fill(9)),
);

function decode(...chunks) {
  const decoder = new FrameDecoder();
  const found = [];
  for (const chunk of chunks) decoder.push(chunk, (payload) => found.push(payload));
  return found;
}

test('the CRC has the check value of CRC-16/IBM-3740', () => {
  expect(crc16(Buffer.from('123456789'))).toBe(0x29b1);
});

test('a frame comes out as it went in, after any noise and however it is split', () => {
  const property = (payload, noise, cut) => {
    const frame = encodeFrame(payload, true);
    expect(frame.subarray(1, -1)).not.toContain(0);
    expect(frame.length).toBeLessThanOrEqual(payload.length + framingOverhead(payload.length));
    expect(decode(noise, frame.subarray(0, cut), frame.subarray(cut)).at(-1)).toEqual(payload);
  };
  fc.assert(fc.property(payloads, bytes(0, 200), fc.nat(600), property), SEEDED);
});

test('no single flipped bit gets through', () => {
  const frame = encodeFrame(
    Uint8Array.from({ length: 300 }, (_, index) => index * 7),
    false,
  );
  for (let bit = 0; bit < frame.length * 8; bit++) {
    expect(decode(frame.with(bit >> 3, frame[bit >> 3] ^ (1 << (bit & 7))))).toEqual([]);
  }
});

test('an endless frame is dropped, and the next one is read', () => {
  expect(decode(new Uint8Array(1 << 20).fill(1), encodeFrame(Uint8Array.of(5), true))).toEqual([Uint8Array.of(5)]);
});

test('random frames break neither end', () => {
  const [receiver, sender] = [new FrameReceiver(), new FrameSender(64, (length) => new Uint8Array(length))];
  const property = (payload) => {
    const frame = readFrame(payload);
    if (frame?.kind === 'ack') expect(sender.acknowledge(frame.number, frame.missing)).toBeUndefined();
    else if (frame) expect(receiver.receive(frame)?.length ?? 0).toBeLessThanOrEqual(32_768);
  };
  fc.assert(fc.property(bytes(0, 12), property), { seed: 1, numRuns: 20_000 });
});

test('unfinished packets are held only up to a limit, and the oldest go first', () => {
  const receiver = new FrameReceiver();
  const give = (packet, offset, length, isLast) =>
    receiver.receive({ kind: 'piece', number: 0, packet, offset, isLast, bytes: new Uint8Array(length) });
  for (let packet = 0; packet < 40; packet++) for (let copy = 0; copy < 25; copy++) give(packet, 0, 4000, false);
  expect(give(39, 4000, 1, true)).toHaveLength(4001);
  expect(give(0, 4000, 1, true)).toBeUndefined();
});

test('whichever frames are lost, the packet arrives whole, and only lost bytes are sent again', () => {
  const property = (packet, losses) => {
    const [receiver, sender] = [new FrameReceiver(), new FrameSender(64, (length) => new Uint8Array(length).fill(255))];
    const arrived = [];
    let [sent, lost] = [0, 0];
    sender.add(packet);
    for (let count = 0; !sender.isIdle; count++) {
      if (!sender.hasWaiting) sender.giveUpOnSent();
      const frame = readFrame(writeFrame(sender.take(0)));
      sent += frame.bytes.length;
      if (losses[count]) lost += frame.bytes.length;
      else {
        arrived.push(receiver.receive(frame));
        const { number, missing } = readFrame(writeFrame(receiver.takeAck()));
        sender.acknowledge(number, missing);
      }
    }
    expect([arrived.filter(Boolean), sent]).toEqual([[packet], packet.length + lost]);
  };
  fc.assert(fc.property(bytes(1, 2000), fc.array(fc.boolean(), { maxLength: 60, size: 'max' }), property), SEEDED);
});
