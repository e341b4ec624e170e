import { readdirSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MiB } from '../../../runtime/base/units.ts';
import { encodeCbor } from '../../../runtime/encoding/cbor.ts';
import { LmdbStore } from '../../../runtime/platform/node/lmdb/store.ts';
import { scratch } from '../../../test/support/command.ts';
import { backupOf, readBackup } from './backup.ts';
import { restoreToFolder } from './restore.ts';

/** More than one batch, with rows that are longer than a chunk and rows that are empty. */
const rowsWith = (format) => [
  ...[0, 1, 3 * MiB, 70_000, 0, 2.5 * MiB, 5].map((size, index) => [`${index}`, Buffer.alloc(size, index)]),
  ['format', Buffer.from(encodeCbor(format))],
];

async function backUp(rows) {
  const file = join(scratch(), 'backup');
  await writeFile(file, backupOf({ snapshot: () => rows }, scratch()));
  return readBackup(file);
}

test('a backup of any size is restored row for row', async () => {
  const [rows, folder] = [rowsWith(1), scratch()];
  await restoreToFolder(await backUp(rows), folder);
  const store = new LmdbStore(folder);
  const restored = await store.range('gateway', '', '', 100);
  await store.close();
  expect(restored.map(([key, value], index) => [key, rows[index][1].equals(value)])).toEqual(
    rows.map(([key]) => [key, true]),
  );
});

test('a restore that fails at its end leaves the folder empty', async () => {
  const folder = scratch();
  await expect(restoreToFolder(await backUp(rowsWith(99)), folder)).rejects.toThrow('newer release');
  expect(readdirSync(folder)).toEqual([]);
});

test('a file that is missing, or a folder, is named as such', async () => {
  await expect(readBackup(join(scratch(), 'none'))).rejects.toThrow(/cannot read .*none: no such file/);
  await expect(readBackup(scratch())).rejects.toThrow(/cannot read .*directory/);
});
