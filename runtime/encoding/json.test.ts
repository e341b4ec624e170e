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
  ['{"a":', 'invalid JSON at column 6: it ends too soon.'],
  ['{\r\n"a": NaN\r\n}', /^invalid JSON at line 2, column 6: found "NaN".*$/],
  ['{"a":1,\n}', /line 2, column 1.*trailing commas/],
  ['/* a\nb */ 1', /^invalid JSON at line 1, column 1.*comments.*$/],
  ['{"a":[{"b":1,"\\u0062":2}]}', 'column 14: the key "b" is given twice'],
  ['{"a" :1,"b":"c","a"\n:1}', 'the key "a" is given twice'],
  ['{"a":[1e999]}', 'content.a[0] is too large a number'],
  ['["\\ud800"]', 'content[0] holds half of a surrogate pair'],
  ['{"\\ud800":1}', 'holds half of a surrogate pair'],
  ['{"a":{"$bytes":1}}', 'content.a needs base64 text'],
  ['{"a":{"$bytes":"a b"}}', 'content.a: this is not base64'],
  ['['.repeat(MAX_DEPTH + 1) + ']'.repeat(MAX_DEPTH + 1), 'nested more than 64 deep'],
])('%s is refused', (text, reason) => {
  expect(() => read(text)).toThrow(reason);
});

test('nesting that would overflow the stack is refused', () => {
  expect(() => parseJson('['.repeat(100_000))).toThrow('nested more than 64 deep');
});

test('whatever JSON.parse refuses gets one line that says where', () => {
  const pieces = [...'{}[]",:-+.01e\\/* \t\n\r\v\f\u00a0\u2028\ufeff\0u', 'true', 'null', '"a"', '"\\u00'];
  const property = fc.property(fc.string({ unit: fc.constantFrom(...pieces), maxLength: 6 }), (text) => {
    try {
      JSON.parse(text);
    } catch {
      expect(() => parseJson(text)).toThrow(/^invalid JSON at [^\n\r]*column \d+[^\n\r]*$/);
      return;
    }
    expect(parseJson(text)).toEqual(JSON.parse(text));
  });
  fc.assert(property, { ...SEEDED, numRuns: 20_000 });
});

test('base64 is read in either alphabet, padded or not', () => {
  fc.assert(
    fc.property(fc.uint8Array(), fc.constantFrom('base64', 'base64url'), (bytes, alphabet) => {
      expect(fromBase64(Buffer.from(bytes).toString(alphabet))).toEqual(bytes);
    }),
    SEEDED,
  );
});

test.each([
  '9007199254740993',
  '-9007199254740993',
  '9007199254740993.0',
  '18446744073709551615',
  `1${'0'.repeat(30)}1`,
])('the integer %s is refused, and not rounded', (integer) => {
  expect(() => parseJson(`{"id": ${integer}}`)).toThrow(/column 8: the integer .* would be rounded/);
  expect(parseJson(`["${integer}", "no ${integer}"]`)).toEqual([integer, `no ${integer}`]);
});

test('any number that JavaScript writes is read back', () => {
  const numbers = [2 ** 53, 2 ** 63, -1.25e20, 1e21, 0.1 + 0.2, 1234567890123456.5];
  expect(parseJson(JSON.stringify(numbers))).toEqual(numbers);
  expect(parseJson(`15${'0'.repeat(29)}`)).toBe(1.5e30);
});
