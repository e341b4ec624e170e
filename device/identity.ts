import { checkName } from '../runtime/acl/address.ts';
import { MidgeError, refuse } from '../runtime/base/errors.ts';
import { type RandomBytes, sameBytes, toHex } from '../runtime/encoding/bytes.ts';
import { admitsName, type JoinToken } from '../runtime/link/join-token.ts';
import { KEY_BYTES } from '../runtime/link/noise.ts';
import { RECORD } from '../runtime/store/codec.ts';
import type { Journal } from '../runtime/store/journal.ts';
import { defineValue } from '../runtime/store/table.ts';

/** Who a device is and whom it trusts. */
export interface Identity extends JoinToken {
  /** The device's own X25519 key, which never leaves it. */
  readonly secretKey: Uint8Array;
  /** The gateway has welcomed it, so the join secret is no longer needed. */
  readonly isEnrolled: boolean;
}

export const IDENTITY = defineValue<Identity>('identity', { codec: RECORD, spare: true });

/** The same token again changes nothing, so the command that `midge enroll` prints can be run at every boot. */
export async function loadIdentity(
  journal: Journal,
  { token, name }: { readonly token?: JoinToken; readonly name?: string },
  randomBytes: RandomBytes,
): Promise<Identity> {
  const known = await IDENTITY.get(journal);
  const isRenamed = known && name !== undefined && name !== known.name;
  if (known && !isRenamed && (!token || sameBytes(token.secret, known.secret))) return known;
  if (!token) refuse('this device has not joined a fleet. Give it --join TOKEN, from `midge enroll NAME`.');
  const formerName = known && admitsName(token, known.name) ? known.name : undefined;
  const ownName = nameUnder(token, name ?? formerName, randomBytes);
  const isSamePlace = known?.name === ownName && sameBytes(known.gatewayKey, token.gatewayKey);
  if (known?.isEnrolled && !(isSamePlace && sameBytes(known.rootKey, token.rootKey))) {
    throw new MidgeError(
      'conflict',
      `this data folder belongs to ${known.name} of another enrolment. Choose a new --data folder.`,
    );
  }
  const identity = { ...token, name: ownName, secretKey: randomBytes(KEY_BYTES), isEnrolled: false };
  IDENTITY.put(journal, identity);
  // If the gateway learnt this key and the device then forgot it, the token would be spent for nothing.
  await journal.committed();
  return identity;
}

function nameUnder(token: JoinToken, chosen: string | undefined, randomBytes: RandomBytes): string {
  const name = checkName(chosen ?? (token.isShared ? `${token.name}-${toHex(randomBytes(5))}` : token.name));
  if (admitsName(token, name)) return name;
  const rule = token.isShared ? `names that start with "${token.name}-"` : `the name ${token.name}`;
  throw new MidgeError('bad-input', `this join token admits only ${rule}.`);
}
