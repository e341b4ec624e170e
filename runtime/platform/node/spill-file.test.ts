import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SEEDED } from '../../../test/support/arbitraries.ts';
import { scratch } from '../../../test/support/command.ts';
import { SpillFile } from './spill-file.ts';

test('whatever is written comes back, in any order of writing and taking', () => {
  const folder = scratch();
  const steps = fc.array(fc.tuple(fc.integer({ min: 1, max: 3000 }), fc.boolean()), { maxLength: 40, size: 'max' });
  fc.assert(
    fc.property(steps, (steps) => {
      const file = new SpillFile(folder);
      const held = [];
      const take = (index) => {
        const [[position, bytes]] = held.splice(index, 1);
        expect(bytes.equals(file.take(position, bytes.length))).toBe(true);
      };
      for (const [index, [length, takes]] of steps.entries()) {
        const bytes = Buffer.alloc(length, index + 1);
        held.push([file.write(bytes), bytes]);
        if (takes) take(length % held.length);
      }
      while (held.length > 0) take(0);
      file.close();
    }),
    { ...SEEDED, numRuns: 50 },
  );
});

test('a freed place is used again, and no file is left behind', () => {
  const folder = scratch();
  const file = new SpillFile(folder);
  const [first] = [file.write(new Uint8Array(600)), file.write(new Uint8Array(600))];
  file.take(first, 600);
  expect(file.write(new Uint8Array(700))).toBe(first);
  expect(readdirSync(folder)).toEqual([]);
  file.close();
});

test('a disk that takes nothing is reported, so that the sleeper stays in RAM', () => {
  expect(new SpillFile(join(scratch(), 'missing')).write(new Uint8Array(1))).toBeUndefined();
});
