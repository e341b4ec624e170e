import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fromHex } from '../../runtime/encoding/bytes.ts';
import { decodeCbor, encodeCbor, toValue } from '../../runtime/encoding/cbor.ts';

/** The examples of RFC 7049 appendix A. Those with `decoded` are JSON values. */
const vectors = JSON.parse(readFileSync('../shared/vectors/cbor-appendix-a.json', 'utf8'));

const BYTES = { 40: [], 4401020304: [1, 2, 3, 4] };
/** Integers past 2^53, and text in chunks. */
const REFUSED_JSON = /^(1bffff|3bffff|c2|c3|7f)/;

const decode = (bytes) => toValue(decodeCbor(bytes));
const isData = ({ hex, ...vector }) => hex in BYTES || ('decoded' in vector && !REFUSED_JSON.test(hex));

test.each(vectors.filter(isData))('$hex decodes to its value', ({ hex, decoded }) => {
  // Negative zero is kept as zero.
  const expected = hex in BYTES ? Uint8Array.from(BYTES[hex]) : decoded === 0 ? 0 : decoded;
  expect(decode(fromHex(hex))).toEqual(expected);
  expect(decode(encodeCbor(expected))).toEqual(expected);
});

test.each(vectors.filter((vector) => !isData(vector)))('$hex is refused with a reason', ({ hex }) => {
  expect(() => decode(fromHex(hex))).toThrow(/^invalid CBOR: .+\.$/);
});
