import type { Pool } from 'pg';
import { readTrustList } from '../../runtime/bundle/trust-list.ts';
import { decodeStored, encodeCbor } from '../../runtime/encoding/cbor.ts';
import { loadApiToken } from '../../runtime/nodejs/api-file.ts';
import { makePrivateFolder } from '../../runtime/nodejs/files.ts';
import { randomBytes } from '../../runtime/nodejs/system.ts';
import { checkFormat } from '../../runtime/store/journal.ts';
import type { Row } from '../../runtime/store/store.ts';
import { TRUST_LISTS } from '../deploying/trust-history.ts';
import { checkRoot, IDENTITY_KEY, type Identity, newIdentity, PARTITION } from '../identity.ts';
import { FILES_PARTITION, readFolderFiles, writeFolderFiles } from '../keeping/folder-files.ts';
import { loadWebhookKey } from '../reports/webhook-key.ts';
import { PostgresStore, pathOf } from './postgres-store.ts';

const ALL = Number.MAX_SAFE_INTEGER;

/** Gives each gateway of a database the same key and the same secrets. The first to offer one sets it. */
export async function joinFleet(pool: Pool, folder: string, rootKey: Uint8Array | undefined): Promise<Identity> {
  const store = new PostgresStore(pool);
  const offer = (partition: string, [key, value]: Row): Promise<unknown> =>
    pool.query('insert into midge_rows values ($1, $2) on conflict do nothing', [pathOf(partition, key), value]);
  const format = await store.get(PARTITION, 'format');
  if (format) checkFormat(format);

  if (!(await store.get(PARTITION, IDENTITY_KEY)))
    await offer(PARTITION, [IDENTITY_KEY, encodeCbor(newIdentity(rootKey, randomBytes))]);
  const identity = decodeStored<Identity>((await store.get(PARTITION, IDENTITY_KEY)) as Uint8Array);
  const latestList = (await store.range(PARTITION, TRUST_LISTS, '', ALL)).at(-1);
  checkRoot(rootKey, identity.rootKey, latestList ? readTrustList(latestList[1]).root : identity.rootKey);

  makePrivateFolder(folder);
  loadApiToken(folder);
  loadWebhookKey(folder);
  for (const file of readFolderFiles(folder)) await offer(FILES_PARTITION, file);
  writeFolderFiles(folder, await store.range(FILES_PARTITION, '', '', ALL));
  return identity;
}
