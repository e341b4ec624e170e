import { expect, test } from 'vitest';
import { quotaFor } from './quota.ts';

test.each([
  ['request', 10],
  ['refuse', 10],
  ['failure', 20],
  ['not-understood', 20],
] as const)('a limit of 10 is, for a %s, %i', (performative, expected) => {
  expect(quotaFor({ performative, sender: 'a@x', receivers: ['b@x'] }, 10)).toBe(expected);
});
