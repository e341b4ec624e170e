import { deepStrictEqual } from 'node:assert';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SEEDED, value } from '../../test/support/arbitraries.ts';
import { fromBase64 } from './bytes.ts';
import { fromJson, parseJson, stringifyJson } from './json.ts';
import { MAX_DEPTH } from './value.ts';

const read = (text) => fromJson(parseJson(text), 'content');

test('any value comes back from JSON unchanged', () => {
  fc.assert(
    fc.property(value, (input) => deepStrictEqual(read(stringifyJson(input)), input)),
    { ...SEEDED, numRuns: 1000 },
  );
});

test('bytes are base64, and data that looks like them is escaped', () => {
  expect(stringifyJson([Uint8Array.of(255), { $bytes: 'x' }])).toBe('[{"$bytes":"/w=="},{"$$bytes":"x"}]');
});

test.each([
  ['{"a":', 'invalid JSON'],
  ['{"a":[1e999]}', 'content.a[0] is too large a number'],
  ['["\\ud800"]', 'content[0] holds half of a surrogate pair'],
  ['{"\\ud800":1}', 'holds half of a surrogate pair'],
  ['{"a":{"$bytes":1}}', 'content.a needs base64 text'],
  ['{"a":{"$bytes":"a b"}}', 'content.a: this is not base64'],
  ['['.repeat(MAX_DEPTH + 1) + ']'.repeat(MAX_DEPTH + 1), 'nested more than 64 deep'],
])('%s is refused', (text, reason) => {
  expect(() => read(text)).toThrow(reason);
});

test('base64 is read in either alphabet, padded or not', () => {
  fc.assert(
    fc.property(fc.uint8Array(), fc.constantFrom('base64', 'base64url'), (bytes, alphabet) => {
      expect(fromBase64(Buffer.from(bytes).toString(alphabet))).toEqual(bytes);
    }),
    SEEDED,
  );
});
