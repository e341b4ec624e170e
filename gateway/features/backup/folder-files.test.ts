import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { LmdbStore } from '../../../runtime/platform/node/lmdb/store.ts';
import { readFolderFiles } from './folder-files.ts';

test("none of the store's own files is taken for a secret", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'midge-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  await new LmdbStore(folder).close();
  for (const name of ['api-token', 'midge.mdb.damaged']) writeFileSync(join(folder, name), 'x');
  expect(readFolderFiles(folder).map(([path]) => path)).toEqual(['api-token']);
});
