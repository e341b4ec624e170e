import * as ed25519 from '@noble/ed25519';
import { sha512 } from '@noble/hashes/sha2.js';
import { refuse } from '../base/errors.ts';
import { concatBytes, NO_BYTES } from '../encoding/bytes.ts';
import { type Cbor, decodeCbor, encodeCbor } from '../encoding/cbor.ts';

ed25519.hashes.sha512 = sha512;

/** Tag 18, COSE_Sign1 (RFC 9052 §2). */
const SIGN1_TAG = 0xd2;
const ALGORITHM = 1;
const CRITICAL = 2;
const CONTENT_TYPE = 3;
const KEY_ID = 4;
const EDDSA = -8;
/** RFC 9864's name for the same algorithm. */
const ED25519 = -19;

export interface Sign1 {
  readonly protectedBytes: Uint8Array;
  readonly contentType: Cbor | undefined;
  readonly keyId: Cbor | undefined;
  readonly payload: Uint8Array;
  readonly signature: Uint8Array;
}

export const publicKeyOf: (secretKey: Uint8Array) => Uint8Array = ed25519.getPublicKey;

/** RFC 9052 §4.4. */
export function bytesToSign(protectedBytes: Uint8Array, payload: Uint8Array): Uint8Array {
  return encodeCbor(['Signature1', protectedBytes, NO_BYTES, payload]);
}

/** The content type is signed, so that one kind of document can never pass for another. */
export function sign(contentType: string, payload: Uint8Array, secretKey: Uint8Array): Uint8Array {
  const header = new Map<number, unknown>([
    [ALGORITHM, EDDSA],
    [CONTENT_TYPE, contentType],
    [KEY_ID, publicKeyOf(secretKey)],
  ]);
  const protectedBytes = encodeCbor(header);
  return serialize(protectedBytes, payload, ed25519.sign(bytesToSign(protectedBytes, payload), secretKey));
}

export function serialize(protectedBytes: Uint8Array, payload: Uint8Array, signature: Uint8Array): Uint8Array {
  return concatBytes(Uint8Array.of(SIGN1_TAG), encodeCbor([protectedBytes, new Map(), payload, signature]));
}

/** Reads the structure only. Nothing in it can be believed until `hasValidSignature`. */
export function parseSign1(bytes: Uint8Array): Sign1 {
  const parts = bytes[0] === SIGN1_TAG ? decodeCbor(bytes.subarray(1)) : undefined;
  const [protectedBytes, unprotectedHeader, payload, signature] =
    Array.isArray(parts) && parts.length === 4 ? parts : [];
  const protectedHeader = protectedBytes instanceof Uint8Array ? decodeCbor(protectedBytes) : undefined;
  if (
    !(protectedBytes instanceof Uint8Array && payload instanceof Uint8Array && signature instanceof Uint8Array) ||
    !(protectedHeader instanceof Map && unprotectedHeader instanceof Map)
  ) {
    refuse('it is not a signed COSE_Sign1 document.');
  }
  const algorithm = protectedHeader.get(ALGORITHM);
  if (algorithm !== EDDSA && algorithm !== ED25519)
    refuse(`it is signed with algorithm ${String(algorithm)}, and only Ed25519 is accepted.`);
  if (protectedHeader.has(CRITICAL)) refuse('it has a critical header that is not known.');
  const [contentType, keyId] = [protectedHeader.get(CONTENT_TYPE), protectedHeader.get(KEY_ID)];
  return { protectedBytes, contentType, keyId, payload, signature };
}

export function hasValidSignature({ protectedBytes, payload, signature }: Sign1, publicKey: Uint8Array): boolean {
  if (signature.length !== 64 || publicKey.length !== 32) return false;
  // Without strict mode, a small-order key accepts a signature that anyone can make.
  return ed25519.verify(signature, bytesToSign(protectedBytes, payload), publicKey, { zip215: false });
}
