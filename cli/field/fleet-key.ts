import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { publicKeyOf } from '../../runtime/bundle/cose.ts';
import { makePrivateFolder } from '../../runtime/nodejs/files.ts';
import { STORE_FILE } from '../../runtime/nodejs/lmdb-store.ts';
import { generateKeyFiles, unlockKey } from '../keys.ts';

export interface FleetKey {
  readonly secretKey: Uint8Array;
  /** For a new gateway to pin. */
  readonly rootKey?: Uint8Array;
  /** Its file, if it has just been made. */
  readonly madeAt?: string;
}

interface Options {
  readonly data: string;
  readonly key?: string;
  readonly rootKey?: Uint8Array;
}

/** The key that signs on day one: the one given, or the one in the data folder, which a new gateway makes. */
export async function findFleetKey({ data, key, rootKey }: Options): Promise<FleetKey | undefined> {
  const own = join(data, 'fleet.key');
  const isNewGateway = !existsSync(join(data, STORE_FILE));
  const isMissing = key === undefined && !existsSync(own);
  if (isMissing && (rootKey || !isNewGateway)) return undefined;
  if (isMissing) {
    makePrivateFolder(data);
    generateKeyFiles(own);
  }
  const secretKey = await unlockKey(key ?? own);
  return { secretKey, ...(isNewGateway && { rootKey: publicKeyOf(secretKey) }), ...(isMissing && { madeAt: own }) };
}
