import { expect, test } from 'vitest';
import { Backoff } from './backoff.ts';

test('the delay doubles up to its limit, and starts again after a reset', () => {
  const backoff = new Backoff(100, 500);
  expect(Array.from({ length: 5 }, () => backoff.next())).toEqual([100, 200, 400, 500, 500]);
  backoff.reset();
  expect(backoff.next()).toBe(100);
});

test('the delay can grow by another factor', () => {
  const backoff = new Backoff(16, 30, 1.25);
  expect(Array.from({ length: 4 }, () => backoff.next())).toEqual([16, 20, 25, 30]);
});
