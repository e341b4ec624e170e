import { hmac } from '@noble/hashes/hmac.js';
import { sha256 } from '@noble/hashes/sha2.js';
import { checkName, isName } from '../acl/address.ts';
import { MidgeError, refuse } from '../base/errors.ts';
import { concatBytes, fromBase64, sameBytes, toBase64, toHex, utf8 } from '../encoding/bytes.ts';
import { decodeStored, encodeCbor } from '../encoding/cbor.ts';
import { scanCbor } from '../encoding/cbor-scan.ts';
import type { KeyPair } from './noise.ts';

const PREFIX = 'midge1.';
const CHECK_BYTES = 4;

/** All that a device needs to join a fleet. It pins both keys for good. */
export interface JoinToken {
  readonly name: string;
  /** Many devices may join with it, each under a name that starts with `name` and a hyphen. */
  readonly isShared: boolean;
  /** The Ed25519 key that the fleet's code is signed with. */
  readonly rootKey: Uint8Array;
  /** The gateway's X25519 key. */
  readonly gatewayKey: Uint8Array;
  readonly secret: Uint8Array;
}

export const admitsName = (token: Pick<JoinToken, 'name' | 'isShared'>, name: string): boolean =>
  token.isShared ? name.startsWith(`${token.name}-`) && isName(name) : name === token.name;

const checkOf = (body: Uint8Array): Uint8Array => sha256(body).subarray(0, CHECK_BYTES);

export function formatJoinToken({ name, rootKey, gatewayKey, secret, isShared }: JoinToken): string {
  const body = encodeCbor([name, rootKey, gatewayKey, secret, isShared]);
  const base64 = toBase64(concatBytes(body, checkOf(body)));
  return PREFIX + base64.replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');
}

/** The checksum catches a token that was mistyped, which would otherwise look like a gateway that never answers. */
export function parseJoinToken(text: string): JoinToken {
  try {
    const compact = text.replace(/\s/g, '');
    const bytes = fromBase64(compact.slice(PREFIX.length));
    const body = bytes.subarray(0, -CHECK_BYTES);
    if (compact.startsWith(PREFIX) && sameBytes(checkOf(body), bytes.subarray(-CHECK_BYTES))) {
      scanCbor(body);
      const [name, rootKey, gatewayKey, secret, isShared] =
        decodeStored<[string, Uint8Array, Uint8Array, Uint8Array, boolean]>(body);
      return { name: checkName(name), rootKey, gatewayKey, secret, isShared };
    }
  } catch (error) {
    if (!(error instanceof MidgeError)) throw error;
  }
  return refuse('that is not a whole join token. Copy it again from what `midge enroll` printed.');
}

/** What a gateway stores and a broker sees in place of a join secret, which cannot be had back from it. */
export const inviteIdOf = (secret: Uint8Array): string => toHex(sha256(secret).subarray(0, 16));

/** A password for the gateway's own broker, which both ends can work out and nobody else can. */
export const brokerPasswordOf = (own: KeyPair, peerKey: Uint8Array): string =>
  toHex(hmac(sha256, own.agree(peerKey), utf8('midge broker')).subarray(0, 16));
