import { MidgeError } from '../../runtime/base/errors.ts';
import { fingerprintOf } from '../../runtime/bundle/signed.ts';
import { sameBytes } from '../../runtime/encoding/bytes.ts';
import { KEY_BYTES } from '../../runtime/link/noise.ts';
import type { Machine } from '../../runtime/node/machine.ts';
import type { Journal } from '../../runtime/store/journal.ts';
import { defineValue } from '../../runtime/store/table.ts';

/** What devices pin when they join: the fleet's first root key, and the gateway's own key. */
export interface Identity {
  readonly rootKey: Uint8Array;
  readonly secretKey: Uint8Array;
}

/** The partition of the store that holds all of a gateway's data. */
export const PARTITION = 'gateway';
export const IDENTITY = defineValue<Identity>('identity');

export const lacksRootKey = (): MidgeError =>
  new MidgeError(
    'bad-input',
    "a new gateway needs the fleet's public key. Run `midge keygen fleet.key`, then add --trust fleet.key.pub.",
  );

export function newIdentity(rootKey: Uint8Array | undefined, randomBytes: Machine['randomBytes']): Identity {
  if (!rootKey) throw lacksRootKey();
  return { rootKey, secretKey: randomBytes(KEY_BYTES) };
}

export async function loadIdentity(
  journal: Journal,
  { randomBytes }: Machine,
  rootKey: Uint8Array | undefined,
): Promise<Identity> {
  const stored = await IDENTITY.get(journal);
  if (stored) return stored;
  const identity = newIdentity(rootKey, randomBytes);
  IDENTITY.put(journal, identity);
  await journal.committed();
  return identity;
}

export function checkRoot(given: Uint8Array | undefined, first: Uint8Array, current: Uint8Array): void {
  if (!given || sameBytes(given, first) || sameBytes(given, current)) return;
  const keys = `${fingerprintOf(current)}, not ${fingerprintOf(given)}`;
  throw new MidgeError(
    'conflict',
    `this fleet's devices have pinned the key ${keys}. Leave --trust out, or choose a new --data folder.`,
  );
}
