import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { publicKeyOf } from '../../runtime/bundle/cose.ts';
import { makePrivateFolder } from '../../runtime/platform/node/files.ts';
import { STORE_FILE } from '../../runtime/platform/node/lmdb/store.ts';
import { generateKeyFiles, readSecretKey, unlockKey } from '../keys/key-files.ts';
import { askNewPassphrase } from '../keys/passphrase.ts';
import { fleetKeyIn } from './open-key.ts';

export interface FleetKey {
  /** May ask for its passphrase, so call it only when there is something to sign. */
  unlock(): Promise<Uint8Array>;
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

/** The key that signs with `--field`: the one given, or the one in the data folder, which a new gateway makes. */
export async function findFleetKey({ data, key, rootKey }: Options): Promise<FleetKey | undefined> {
  const own = fleetKeyIn(data);
  const isNewGateway = !existsSync(join(data, STORE_FILE));
  if (key === undefined && !existsSync(own)) return rootKey || !isNewGateway ? undefined : makeKey(data, own);
  if (key === undefined && !isNewGateway) return { unlock: () => unlockKey(own) };
  const secretKey = await unlockKey(key ?? own);
  return { unlock: async () => secretKey, ...(isNewGateway && { rootKey: publicKeyOf(secretKey) }) };
}

/** The passphrase is asked for and not made up, since whatever is printed may end up in a log. */
async function makeKey(data: string, path: string): Promise<FleetKey> {
  const passphrase = await askNewPassphrase("the fleet's new key");
  makePrivateFolder(data);
  const rootKey = generateKeyFiles(path, passphrase);
  return { unlock: async () => readSecretKey(path, passphrase), rootKey, madeAt: path };
}
