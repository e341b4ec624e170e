import { existsSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { MidgeError } from '../../runtime/errors.ts';
import { Closer } from '../../runtime/nodejs/closer.ts';
import { makePrivateFolder, undoerOf } from '../../runtime/nodejs/files.ts';
import { LmdbStore, STORE_FILE } from '../../runtime/nodejs/lmdb-store.ts';
import { checkFormat } from '../../runtime/store/journal.ts';
import type { Row, Store } from '../../runtime/store/store.ts';
import { openDatabase } from '../cluster/database.ts';
import { PostgresStore } from '../cluster/postgres-store.ts';
import { IDENTITY_KEY, PARTITION } from '../identity.ts';
import type { Contents } from './backup.ts';
import { FILES_PARTITION, readFolderFiles, writeFolderFiles } from './folder-files.ts';

/* Each of these writes a gateway in one commit, and only where there is none. */

export async function restoreToFolder({ rows, files }: Contents, folder: string): Promise<void> {
  if (existsSync(folder) && readdirSync(folder).length > 0) {
    throw new MidgeError('conflict', `${folder} is not empty. Move it away, or choose another --data folder.`);
  }
  await Closer.guarding(async (closer) => {
    makePrivateFolder(folder);
    writeFolderFiles(folder, files);
    await fill(closer.add(new LmdbStore(folder)), rows);
    await closer.close();
  }, undoerOf(folder));
}

export async function restoreToDatabase({ rows, files }: Contents, address: string): Promise<void> {
  const pool = await openDatabase(address);
  try {
    const store = new PostgresStore(pool);
    await fill(store, rows);
    await store.commit(FILES_PARTITION, await store.claim(FILES_PARTITION), files);
  } finally {
    await pool.end();
  }
}

/**
 * The gateway must be stopped.
 * @returns where the embedded store is left, out of the way, so that two gateways cannot go on from it
 */
export async function moveToDatabase(folder: string, address: string): Promise<string> {
  const path = join(folder, STORE_FILE);
  if (!existsSync(path)) throw new MidgeError('not-found', `${folder} has no embedded store.`);
  const store = new LmdbStore(folder);
  try {
    const rows: Row[] = [];
    for await (const row of store.snapshot(PARTITION)) rows.push(row);
    await restoreToDatabase({ rows, files: readFolderFiles(folder) }, address);
    renameSync(path, `${path}.moved`);
    return `${path}.moved`;
  } finally {
    await store.close();
  }
}

async function fill(store: Store, rows: readonly Row[]): Promise<void> {
  const format = rows.find(([key]) => key === 'format');
  if (!format) throw new MidgeError('bad-input', "that is not a gateway's data.");
  checkFormat(format[1]);
  if (await store.get(PARTITION, IDENTITY_KEY))
    throw new MidgeError('conflict', 'that database holds a fleet already. Choose an empty one.');
  await store.commit(PARTITION, await store.claim(PARTITION), rows);
}
