import { join } from 'node:path';
import { cachedDataVersionTag } from 'node:v8';
import { expect, test } from 'vitest';
import { scratch } from '../../test/support/command.ts';
import { openMachine } from './machine.ts';

test("a machine with a data folder leaves V8's flags as they were", async () => {
  // The tag is derived from V8's version and flags.
  const before = cachedDataVersionTag();
  const { store, spill } = await openMachine(join(scratch(), 'data'));
  expect(cachedDataVersionTag()).toBe(before);
  spill.close();
  await store.close();
});
