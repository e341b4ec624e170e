import { existsSync } from 'node:fs';
import type { Result } from '../../gateway/client/calls.ts';
import { MidgeError } from '../../runtime/base/errors.ts';
import { publicKeyOf } from '../../runtime/bundle/cose.ts';
import { fingerprintOf } from '../../runtime/bundle/signed.ts';
import { describeChange } from '../../runtime/bundle/trust-changes.ts';
import { follow, readTrustList, signTrustList, type TrustList, trusting } from '../../runtime/bundle/trust-list.ts';
import { fromBase64, sameBytes, toBase64 } from '../../runtime/encoding/bytes.ts';
import { ApiClient, type ApiOptions } from '../api/client.ts';
import { unlockKey } from '../keys/key-files.ts';
import { printOne, shellWord } from '../terminal/output.ts';
import { latestOf, readTrustFile, writeTrustFile } from './trust-file.ts';

export interface TrustOptions extends ApiOptions {
  readonly key: string;
  /** Work on this file, with no gateway. */
  readonly file?: string;
}

export interface History {
  readonly lists: readonly Uint8Array[];
  readonly current: TrustList;
  /** Devices that have not confirmed it, if a gateway was asked. */
  readonly behind?: readonly string[];
}

/** The next list, and the key that signs it. */
export type Amendment = (current: TrustList, rootKey: Uint8Array) => readonly (readonly [TrustList, Uint8Array])[];

export function historyIn({ firstRoot, lists: texts, behind }: Result<'GET', 'trust'>): History {
  const lists = texts.map(fromBase64);
  return { lists, current: follow(trusting(fromBase64(firstRoot)), lists), behind };
}

export async function loadHistory(options: Omit<TrustOptions, 'key'>, root?: Uint8Array): Promise<History> {
  if (options.file === undefined) return historyIn(await new ApiClient(options).get('trust'));
  const lists = root && !existsSync(options.file) ? [] : readTrustFile(options.file);
  if (lists.length === 0 && !root) throw new MidgeError('not-found', `${options.file} holds no list yet.`);
  return { lists, current: latestOf(lists, root as Uint8Array) };
}

export const pushHistory = (options: ApiOptions, lists: readonly Uint8Array[]) =>
  new ApiClient(options).call('POST', 'trust', { lists: lists.map(toBase64) });

/** Signs a change with the root key, and hands it to the gateway or adds it to the file. */
export async function amendTrust(options: TrustOptions, amend: Amendment): Promise<void> {
  const secretKey = await unlockKey(options.key);
  const { lists, current } = await loadHistory(options, publicKeyOf(secretKey));
  checkIsRoot(publicKeyOf(secretKey), current, lists.at(-1));
  const steps = amend(current, secretKey);
  const longer = [...lists, ...steps.map(([list, key]) => signTrustList(list, key))];
  const latest = latestOf(longer, current.root);
  if (options.file === undefined) await pushHistory(options, longer);
  else writeTrustFile(options.file, longer);
  const change = describeChange(current, latest);
  const next =
    options.file === undefined
      ? 'Devices get it now, or when they next connect.'
      : `Take it to the fleet with: midge trust push ${shellWord(options.file)}`;
  printOne({ number: latest.number, change }, options, () => `List ${latest.number} ${change}.\n${next}`);
}

/** A stolen gateway could serve a made-up history, so the key signs only what follows a list of its own. */
function checkIsRoot(key: Uint8Array, current: TrustList, last: Uint8Array | undefined): void {
  if (!sameBytes(key, current.root)) {
    throw new MidgeError(
      'denied',
      `that key is ${fingerprintOf(key)}, and the fleet's root key is ${fingerprintOf(current.root)}.`,
    );
  }
  if (last && !sameBytes(readTrustList(last).signer, key)) {
    throw new MidgeError('untrusted', 'the latest trust list names this key as root, but this key did not sign it.');
  }
}
