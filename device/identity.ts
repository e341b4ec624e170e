import { type RandomBytes, sameBytes } from '../runtime/encoding/bytes.ts';
import { decodeStored, encodeStored } from '../runtime/encoding/cbor.ts';
import { MidgeError } from '../runtime/errors.ts';
import type { JoinToken } from '../runtime/link/join-token.ts';
import { KEY_BYTES } from '../runtime/link/noise.ts';
import type { Journal } from '../runtime/store/journal.ts';

/** Who a device is and whom it trusts. */
export interface Identity extends JoinToken {
  /** The device's own X25519 key, which never leaves it. */
  readonly secretKey: Uint8Array;
  /** The gateway has welcomed it, so the join secret is no longer needed. */
  readonly isEnrolled: boolean;
}

export function saveIdentity(journal: Journal, identity: Identity): void {
  journal.put('identity', encodeStored(identity));
}

/** The same token again changes nothing, so the command that `midge enroll` prints can be run at every boot. */
export async function loadIdentity(
  journal: Journal,
  token: JoinToken | undefined,
  randomBytes: RandomBytes,
): Promise<Identity> {
  const stored = await journal.get('identity');
  const known = stored && decodeStored<Identity>(stored);
  if (known && (!token || sameBytes(token.secret, known.secret))) return known;
  if (!token)
    throw new MidgeError(
      'bad-input',
      'this device has not joined a fleet. Give it --join TOKEN, from `midge enroll NAME`.',
    );
  const isSamePlace = known?.name === token.name && sameBytes(known.gatewayKey, token.gatewayKey);
  if (known?.isEnrolled && !(isSamePlace && sameBytes(known.rootKey, token.rootKey))) {
    throw new MidgeError(
      'conflict',
      `this data folder belongs to ${known.name} of another enrolment. Choose a new --data folder.`,
    );
  }
  const identity = { ...token, secretKey: randomBytes(KEY_BYTES), isEnrolled: false };
  saveIdentity(journal, identity);
  // If the gateway learnt this key and the device then forgot it, the token would be spent for nothing.
  await journal.committed();
  return identity;
}
