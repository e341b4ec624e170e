import { randomInt } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { publicKeyOf } from '../../runtime/bundle/cose.ts';
import { makePrivateFolder, readText } from '../../runtime/nodejs/files.ts';
import { STORE_FILE } from '../../runtime/nodejs/lmdb-store.ts';
import { MAX_KEY_FILE } from '../../runtime/nodejs/public-key.ts';
import { isLocked } from '../key-lock.ts';
import { generateKeyFiles, readSecretKey, unlockKey } from '../keys.ts';
import { askNewPassphrase } from '../passphrase.ts';
import { remark, shellWord } from '../terminal.ts';

export interface FleetKey {
  /** May ask for its passphrase, so it is for when there is something to sign. */
  unlock(): Promise<Uint8Array>;
  /** For a new gateway to pin. */
  readonly rootKey?: Uint8Array;
  /** Its file, if it has just been made. */
  readonly madeAt?: string;
  /** Has been said already, and is worth saying again once the QR codes have pushed it off the screen. */
  readonly reminder?: string;
}

interface Options {
  readonly data: string;
  readonly key?: string;
  readonly rootKey?: Uint8Array;
}

/** With none that look alike on paper. Twenty of them are 99 bits. */
const SYMBOLS = 'abcdefghjkmnpqrstuvwxyz23456789';

/** The key that signs on day one: the one given, or the one in the data folder, which a new gateway makes. */
export async function findFleetKey({ data, key, rootKey }: Options): Promise<FleetKey | undefined> {
  const own = join(data, 'fleet.key');
  const isNewGateway = !existsSync(join(data, STORE_FILE));
  if (key === undefined && !existsSync(own)) return rootKey || !isNewGateway ? undefined : makeKey(data, own);
  if (existsSync(own) && !isLocked(readText(own, MAX_KEY_FILE)))
    remark(`warning: whoever can read ${own} can sign code for the fleet. Lock it: midge passphrase ${shellWord(own)}`);
  if (key === undefined && !isNewGateway) return { unlock: () => unlockKey(own) };
  const secretKey = await unlockKey(key ?? own);
  return { unlock: async () => secretKey, ...(isNewGateway && { rootKey: publicKeyOf(secretKey) }) };
}

/** Day one asks no questions: with no passphrase in the environment, one is made up, and is stored nowhere. */
async function makeKey(data: string, path: string): Promise<FleetKey> {
  const isChosen = Boolean(process.env.MIDGE_PASSPHRASE);
  const passphrase = isChosen ? await askNewPassphrase(path) : newPassphrase();
  makePrivateFolder(data);
  const rootKey = generateKeyFiles(path, passphrase);
  const reminder = isChosen
    ? undefined
    : `The passphrase of the fleet's key is ${passphrase}\nWrite it down. You need it to deploy, and it is not stored or shown again.`;
  // At once, since a start that fails from here on may leave the key behind.
  if (reminder) remark(reminder);
  return { unlock: async () => readSecretKey(path, passphrase), rootKey, madeAt: path, reminder };
}

function newPassphrase(): string {
  const group = (): string => Array.from({ length: 5 }, () => SYMBOLS[randomInt(SYMBOLS.length)]).join('');
  return Array.from({ length: 4 }, group).join('-');
}
