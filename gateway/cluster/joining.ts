import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Pool } from 'pg';
import { MidgeError } from '../../runtime/base/errors.ts';
import { readTrustList } from '../../runtime/bundle/trust-list.ts';
import { loadApiToken, TOKEN_FILE, wantsNewToken } from '../../runtime/platform/node/api-file.ts';
import { makePrivateFolder } from '../../runtime/platform/node/files.ts';
import { STORE_FILE } from '../../runtime/platform/node/lmdb/store.ts';
import { randomBytes } from '../../runtime/platform/node/system.ts';
import { readFormat } from '../../runtime/store/journal.ts';
import { readerOf } from '../../runtime/store/reader.ts';
import type { Row } from '../../runtime/store/store.ts';
import { checkRoot, IDENTITY, type Identity, newIdentity, PARTITION } from '../core/identity.ts';
import { FILES_PARTITION, readFolderFiles, writeFolderFiles } from '../features/backup/folder-files.ts';
import { lastUserOf, markAsShared } from '../features/backup/shared-folder.ts';
import { PostgresStore, pathOf } from '../features/cluster/postgres-store.ts';
import { TRUST_LISTS } from '../features/deploy/trust-history.ts';
import { loadWebhookKey } from '../features/webhook/webhook-key.ts';
import { addressOfRunning } from './membership.ts';
import { NEW_SECRETS, notify } from './postgres-relay.ts';

const ALL = Number.MAX_SAFE_INTEGER;

/** Gives each gateway of a database the same key and the same secrets. The first gateway to write each one decides it. */
export async function joinFleet(
  pool: Pool,
  id: string,
  folder: string,
  rootKey: Uint8Array | undefined,
): Promise<Identity> {
  await checkFolder(pool, folder);
  const identity = await shareIdentity(pool, rootKey);
  await shareSecrets(pool, folder);
  markAsShared(folder, id);
  return identity;
}

async function checkFolder(pool: Pool, folder: string): Promise<void> {
  const otherwise = 'or choose another --data folder.';
  if (existsSync(join(folder, STORE_FILE)))
    throw new MidgeError(
      'conflict',
      `${folder} holds a fleet of its own. Move it with \`midge migrate\`, ${otherwise}`,
    );
  const user = await addressOfRunning(pool, lastUserOf(folder) ?? '');
  if (user) throw new MidgeError('conflict', `${folder} is in use by the gateway at ${user}. Stop that, ${otherwise}`);
}

async function shareIdentity(pool: Pool, rootKey: Uint8Array | undefined): Promise<Identity> {
  const store = new PostgresStore(pool);
  const reader = readerOf(store, PARTITION);
  // Throws if a newer release wrote the data.
  await readFormat(reader);
  if (!(await IDENTITY.get(reader)))
    await insertIfAbsent(pool, PARTITION, IDENTITY.write(newIdentity(rootKey, randomBytes)));
  const identity = (await IDENTITY.get(reader)) as Identity;
  let latestList: Uint8Array | undefined;
  for await (const [, list] of TRUST_LISTS.scan(reader)) latestList = list;
  checkRoot(rootKey, identity.rootKey, latestList ? readTrustList(latestList).root : identity.rootKey);
  return identity;
}

async function shareSecrets(pool: Pool, folder: string): Promise<void> {
  makePrivateFolder(folder);
  const isReplacing = wantsNewToken(folder);
  if (isReplacing) await pool.query('delete from midge_rows where path = $1', [pathOf(FILES_PARTITION, TOKEN_FILE)]);
  loadApiToken(folder);
  loadWebhookKey(folder);
  for (const file of readFolderFiles(folder)) await insertIfAbsent(pool, FILES_PARTITION, file);
  if (isReplacing) await notify(pool, NEW_SECRETS);
  await fetchSecrets(pool, folder);
}

/** Copies the shared secrets to the folder. Another gateway may have replaced one since this one joined. */
export async function fetchSecrets(pool: Pool, folder: string): Promise<void> {
  writeFolderFiles(folder, await new PostgresStore(pool).range(FILES_PARTITION, '', '', ALL));
}

async function insertIfAbsent(pool: Pool, partition: string, [key, value]: Row): Promise<void> {
  await pool.query('insert into midge_rows values ($1, $2) on conflict do nothing', [pathOf(partition, key), value]);
}
