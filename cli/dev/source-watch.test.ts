import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scratch } from '../../test/support/command.ts';
import { SourceWatch } from './source-watch.ts';

test('a folder that has gone is noticed when it comes back', async () => {
  const folder = join(scratch(), 'counter');
  const sources = new SourceWatch(folder);
  onTestFinished(() => sources.close());
  sources.cover([]);
  mkdirSync(folder);
  await expect(sources.changed()).resolves.toBeUndefined();
});
