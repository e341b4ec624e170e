import { expect, test } from 'vitest';
import { searchFor } from './search-words.ts';

test.each([
  ['n-1', ['a@n-1', 'N-1.', 'n-10 n-1'], ['n-10', 'gen-1']],
  ['50', ['50cm', 'A50'], ['150', '500']],
  ['1.5', ['1.5 m'], ['125', '1.55']],
  ['therm RIO', ['thermostat at Río'], ['thermostat']],
  ['@pi site=north', ['x@pi site=north'], ['pi site=north', 'x@pi-1 site=north', 'x@pilot site=north']],
  ['x@pi', ['x@pi-1'], ['y@pi']],
  ['(a1', ['(a1)'], ['a1']],
  [' ', ['', 'anything'], []],
])('a search for %j finds %j, and not %j', (search, found, others) => {
  expect([...found, ...others].filter(searchFor(search))).toEqual(found);
});
