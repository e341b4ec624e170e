import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { bytesToSign, hasValidSignature, parseSign1, publicKeyOf } from '../../runtime/bundle/cose.ts';
import { fromHex, toHex, utf8 } from '../../runtime/encoding/bytes.ts';

const { input, intermediates, output } = JSON.parse(readFileSync('../shared/vectors/cose-eddsa-sig-01.json', 'utf8'));
const publicKey = fromHex(input.sign0.key.x_hex);
const document = parseSign1(fromHex(output.cbor));

test("the COSE working group's EdDSA example verifies", () => {
  expect(document.payload).toEqual(utf8(input.plaintext));
  expect(hasValidSignature(document, publicKey)).toBe(true);
});

test('the signer builds the same key and the same bytes to be signed', () => {
  expect(publicKeyOf(fromHex(input.sign0.key.d_hex))).toEqual(publicKey);
  const toBeSigned = bytesToSign(document.protectedBytes, utf8(input.plaintext));
  expect(toHex(toBeSigned)).toBe(intermediates.ToBeSign_hex.toLowerCase());
});

test.each(['protectedBytes', 'payload', 'signature'])('it does not verify with any byte of %s changed', (part) => {
  for (const [index, byte] of document[part].entries()) {
    expect(hasValidSignature({ ...document, [part]: document[part].with(index, byte ^ 1) }, publicKey)).toBe(false);
  }
});
