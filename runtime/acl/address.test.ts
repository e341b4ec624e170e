import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SEEDED } from '../../test/support/arbitraries.ts';
import { checkName, isAddress, matchesPattern, nameOf, nodeOf } from './address.ts';

test('patterns match as the regular expression that they stand for', () => {
  const from = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
  fc.assert(
    fc.property(from('a', 'b', '*'), from('a', 'b'), (pattern, text) => {
      expect(matchesPattern(pattern, text)).toBe(new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(text));
    }),
    { ...SEEDED, numRuns: 2000 },
  );
});

test('an address splits at its first @', () => {
  expect([nameOf('a@b@c'), nodeOf('a@b@c')]).toEqual(['a', 'b@c']);
});

test.each(['a', '@b', 'a@', 'a b@c', 'a@b\n', 'a\0@b', `${'a'.repeat(128)}@b`])('%j is not an address', (text) => {
  expect(isAddress(text)).toBe(false);
});

test.each(['', '-a', 'a/b', 'a@b', 'é', 'a'.repeat(64), 'ops', 'gateway'])('%j cannot name an agent', (name) => {
  expect(() => checkName(name)).toThrow(/not a name|reserved/);
});
