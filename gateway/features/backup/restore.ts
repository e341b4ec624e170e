import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { MiB } from '../../../runtime/base/units.ts';
import { HOLDS } from '../../../runtime/link/outbox.ts';
import { TOKEN_FILE } from '../../../runtime/platform/node/api-file.ts';
import { Closer } from '../../../runtime/platform/node/closer.ts';
import { makePrivateFolder, undoerOf } from '../../../runtime/platform/node/files.ts';
import { LmdbStore, STORE_FILE } from '../../../runtime/platform/node/lmdb/store.ts';
import { readFormat } from '../../../runtime/store/journal.ts';
import { readerOf } from '../../../runtime/store/reader.ts';
import type { Row, Store } from '../../../runtime/store/store.ts';
import { SESSIONS } from '../../core/access/sign-ins.ts';
import { IDENTITY, PARTITION } from '../../core/identity.ts';
import { openDatabase } from '../cluster/database.ts';
import { PostgresRows } from '../cluster/postgres-store.ts';
import type { Contents } from './backup.ts';
import { FILES_PARTITION, readFolderFiles, writeFolderFiles } from './folder-files.ts';
import { RESTORE_MARK } from './restoration.ts';
import { markAsShared } from './shared-folder.ts';

/* A restore is atomic, and never overwrites a gateway. */

const BATCH_BYTES = 4 * MiB;

/**
 * Adds the restore mark to a backup. Unless it is confirmed, this drops browsers' sessions and the owner's own token,
 * which may have been revoked since and cannot be listed for review.
 * @param isConfirmed the owner says that nothing has changed since it was made
 */
export function asRestored({ rows, files }: Contents, isConfirmed: boolean): Contents {
  async function* marked(): AsyncGenerator<Row> {
    for await (const row of rows)
      if (
        row[0] !== RESTORE_MARK.key &&
        !row[0].startsWith(HOLDS.prefix) &&
        (isConfirmed || !row[0].startsWith(SESSIONS.prefix))
      )
        yield row;
    yield RESTORE_MARK.write({ isConfirmed });
  }
  return { rows: marked(), files: files.filter(([path]) => isConfirmed || path !== TOKEN_FILE) };
}

export async function restoreToFolder({ rows, files }: Contents, folder: string): Promise<void> {
  if (existsSync(folder) && readdirSync(folder).length > 0) {
    throw new MidgeError('conflict', `${folder} is not empty. Move it away, or choose another --data folder.`);
  }
  const unfinished = join(folder, 'unfinished-restore');
  await Closer.guarding(async (closer) => {
    makePrivateFolder(folder);
    makePrivateFolder(unfinished);
    closer.add({ close: () => rmSync(unfinished, { recursive: true }) });
    const store = new LmdbStore(unfinished);
    await fill(store, rows).finally(() => store.close());
    writeFolderFiles(folder, files);
    renameSync(join(unfinished, STORE_FILE), join(folder, STORE_FILE));
    await closer.close();
  }, undoerOf(folder));
}

export async function restoreToDatabase({ rows, files }: Contents, address: string): Promise<void> {
  const pool = await openDatabase(address);
  const connection = await pool.connect();
  try {
    const store = new PostgresRows(connection);
    await connection.query('begin');
    await fill(store, rows);
    await store.commit(FILES_PARTITION, await store.claim(FILES_PARTITION), files);
    await connection.query('commit');
  } finally {
    connection.release();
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
    await restoreToDatabase({ rows: store.snapshot(PARTITION), files: readFolderFiles(folder) }, address);
    markAsShared(folder);
    renameSync(path, `${path}.moved`);
    return `${path}.moved`;
  } finally {
    await store.close();
  }
}

async function fill(store: Store, rows: Contents['rows']): Promise<void> {
  const reader = readerOf(store, PARTITION);
  if (await IDENTITY.get(reader))
    throw new MidgeError('conflict', 'that database holds a fleet already. Choose an empty one.');
  const epoch = await store.claim(PARTITION);
  let [batch, size] = [[] as Row[], 0];
  for await (const row of rows) {
    batch.push(row);
    size += row[0].length + row[1].length;
    if (size < BATCH_BYTES) continue;
    await store.commit(PARTITION, epoch, batch);
    [batch, size] = [[], 0];
  }
  await store.commit(PARTITION, epoch, batch);
  if ((await readFormat(reader)) === undefined) throw new MidgeError('bad-input', "that is not a gateway's data.");
}
