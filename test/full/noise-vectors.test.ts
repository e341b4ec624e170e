import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fromHex, toHex } from '../../runtime/encoding/bytes.ts';
import { Handshake, seal, unseal } from '../../runtime/link/noise.ts';
import { keyPairFrom } from '../../runtime/platform/node/x25519.ts';

const { vectors } = JSON.parse(readFileSync('../shared/vectors/noise-cacophony.json', 'utf8'));

test.each([
  ['IK', 2],
  ['X', 1],
])("Noise %s reproduces cacophony's vector byte for byte", (pattern, handshakeLength) => {
  const vector = vectors.find(({ protocol_name }) => protocol_name === `Noise_${pattern}_25519_ChaChaPoly_SHA256`);
  const sides = ['init', 'resp'].map(
    (side) =>
      new Handshake({
        pattern,
        prologue: fromHex(vector[`${side}_prologue`]),
        own: keyPairFrom(fromHex(vector[`${side}_static`])),
        responderKey: side === 'init' ? fromHex(vector.init_remote_static) : undefined,
        newEphemeral: () => keyPairFrom(fromHex(vector[`${side}_ephemeral`])),
      }),
  );
  const nonces = [0, 0];
  expect(vector.messages.length).toBeGreaterThan(handshakeLength);
  for (const [index, { payload, ciphertext }] of vector.messages.entries()) {
    const from = pattern === 'X' ? 0 : index % 2;
    const [sender, receiver] = [sides[from], sides[1 - from]];
    const nonce = index < handshakeLength ? undefined : nonces[from]++;
    const sent =
      nonce === undefined ? sender.write(fromHex(payload)) : seal(sender.split().sending, nonce, fromHex(payload));
    const read = nonce === undefined ? receiver.read(sent) : unseal(receiver.split().receiving, nonce, sent);
    expect([toHex(sent), toHex(read)]).toEqual([ciphertext, payload]);
  }
});
