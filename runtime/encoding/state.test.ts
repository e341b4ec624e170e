import { deepStrictEqual } from 'node:assert';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SEEDED, value } from '../../test/support/arbitraries.ts';
import { encodeCbor } from './cbor.ts';
import { decodeState, encodeState, joinState, splitState } from './state.ts';

test('a state that shares nothing is plain CBOR', () => {
  const state = { rows: [{ n: 1 }, { n: 1 }], bytes: Uint8Array.of(1) };
  expect(encodeState(state)).toEqual(encodeCbor(state));
});

test('what is at several places comes back as one, and its equals as others', () => {
  fc.assert(
    fc.property(value, (anything) => {
      const [bytes, row] = [Uint8Array.of(1), { anything }];
      const pair = [row, bytes];
      const state = { pair, twin: structuredClone(row), more: { 2: pair, 1: row, bytes } };
      const stored = encodeState(state);
      const back = decodeState(joinState(splitState(stored)));
      deepStrictEqual(back, state);
      expect(back.more[2]).toBe(back.pair);
      expect(back.more[1]).toBe(back.pair[0]);
      expect(back.more.bytes).toBe(back.pair[1]);
      expect(back.twin).not.toBe(back.pair[0]);
      expect([...splitState(stored).state]).toEqual([...encodeCbor(state)]);
    }),
    SEEDED,
  );
});

test.each([
  ['a cycle', [1, 0]],
  ['another value', [2, 1]],
  ['a later place', [1, 2]],
])('an alias for %s is refused', (_, aliases) => {
  expect(() => decodeState(joinState({ state: encodeCbor([[1], [2]]), aliases }))).toThrow('unlike parts');
});
