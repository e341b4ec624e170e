import { deepStrictEqual } from 'node:assert';
import * as cborg from 'cborg';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { damaged, SEEDED, value } from '../../test/support/arbitraries.ts';
import { fromHex, toHex } from './bytes.ts';
import { decodeCbor, decodeStored, encodeCbor, encodeStored, toValue } from './cbor.ts';
import { isObject, MAX_DEPTH } from './value.ts';

const decode = (bytes) => toValue(decodeCbor(bytes));
const ORACLE = { useMaps: true, rejectDuplicateMapKeys: true, allowUndefined: false, retainStringBytes: false };

/** cborg is given and asked for Maps, which have no special keys. */
function withMaps(item) {
  if (Array.isArray(item)) return item.map(withMaps);
  return isObject(item) ? new Map(Object.entries(item).map(([key, part]) => [key, withMaps(part)])) : item;
}

/** cborg drops a byte order mark from the start of text, so it is no judge of those. */
const hasMark = (bytes) => toHex(bytes).includes('efbbbf');

test('any value comes back unchanged, from outside or from the store', () => {
  fc.assert(
    fc.property(value, (input) => {
      deepStrictEqual([decode(encodeCbor(input)), decodeStored(encodeCbor(input))], [input, input]);
    }),
    { ...SEEDED, numRuns: 1500 },
  );
});

test('cborg reads what Midge writes, and Midge reads what cborg writes', () => {
  fc.assert(
    fc.property(value, (input) => {
      deepStrictEqual(decode(cborg.encode(withMaps(input))), input);
      const bytes = new Uint8Array(encodeCbor(input));
      if (!hasMark(bytes)) deepStrictEqual(cborg.decode(bytes, ORACLE), withMaps(input));
    }),
    SEEDED,
  );
});

test('damaged input is refused as bad input, or read as cborg reads it', () => {
  const seen = { refused: 0, read: 0 };
  fc.assert(
    fc.property(damaged(value.map(encodeCbor)), (bytes) => {
      let decoded: unknown;
      try {
        decoded = decode(bytes);
      } catch (error) {
        expect(error.code).toBe('bad-input');
        seen.refused++;
        return;
      }
      if (!hasMark(bytes)) deepStrictEqual(withMaps(decoded), cborg.decode(bytes, ORACLE));
      seen.read++;
    }),
    { ...SEEDED, numRuns: 3000 },
  );
  expect(Math.min(seen.refused, seen.read)).toBeGreaterThan(100);
});

test.each([
  ['a record tag', 'd9dfff8319e00081616101', 'tag 57343'],
  ['a RegExp tag', 'd81b8266526567457870612e', 'tag 27'],
  ['a shared reference', '82d81c80d81d00', 'tag 28'],
  ['a bignum', 'c249010000000000000000', 'tag 2'],
  ['a duplicate key', 'a2616101616102', 'same key twice'],
  ['a duplicate key in a longer spelling', 'a261610178016102', 'same key twice'],
  ['a duplicate key in a nested map', '81a16161a2616101616102', 'same key twice'],
  ['bad UTF-8', '62c328', 'not UTF-8'],
  ['an encoded surrogate', '63eda080', 'not UTF-8'],
  ['an integer past 2^53', '1b0020000000000001', 'too large'],
  ['a length past the end', '5affffffff00', 'cut short'],
  ['a count past the end', '9bffffffffffffffff', 'cut short'],
  ['bytes after the end', '0000', 'follow its end'],
  ['no bytes', '', 'cut short'],
  ['undefined', 'f7', 'simple values'],
  ['a stray break', 'bf6161ff', 'simple values'],
  ['NaN', 'f97e00', 'not a JSON number'],
  ['a key that is not text', 'a10102', 'not text'],
  ['nesting past the limit', `${'81'.repeat(MAX_DEPTH + 1)}00`, 'nested more'],
  ['nesting past any stack', '81'.repeat(100_000), 'nested more'],
])('%s is refused', (_, hex, reason) => {
  expect(() => decode(fromHex(hex))).toThrow(reason);
});

test.each([
  ['1b001fffffffffffff', Number.MAX_SAFE_INTEGER],
  ['3b001ffffffffffffe', Number.MIN_SAFE_INTEGER],
  ['3affffffff', -(2 ** 32)],
  ['3b0000000100000000', -(2 ** 32) - 1],
  ['fa3dcccccd', Math.fround(0.1)],
  ['f90001', 2 ** -24],
])('%s is exactly %d', (hex, number) => {
  expect(decode(fromHex(hex))).toBe(number);
});

test.each([0, 20, 100, 5000])('a byte order mark before %i more characters is kept', (length) => {
  const text = `\ufeff${'é'.repeat(length)}`;
  expect(decode(encodeCbor([text, { [text]: 1 }]))).toEqual([text, { [text]: 1 }]);
});

test('decoded bytes do not alias the input, and later encodings leave earlier ones alone', () => {
  const first = encodeCbor(Uint8Array.of(1, 2));
  for (let count = 0; count < 100; count++) encodeCbor('x'.repeat(1000));
  const decoded = decode(first);
  first.fill(0);
  expect(decoded).toEqual(Uint8Array.of(1, 2));
});

test('a stored record leaves out what is undefined', () => {
  expect(decodeStored(encodeStored({ a: 1, b: undefined }))).toStrictEqual({ a: 1 });
});
