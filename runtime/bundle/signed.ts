import { sha256 } from '@noble/hashes/sha2.js';
import { MidgeError } from '../base/errors.ts';
import { sameBytes, toHex } from '../encoding/bytes.ts';
import { decodeCbor, encodeCbor, toValue } from '../encoding/cbor.ts';
import { isObject, type ValueObject } from '../encoding/value.ts';
import { hasValidSignature, parseSign1, type Sign1, serialize, sign } from './cose.ts';

const CONTENT_TYPES = {
  bundle: 'application/vnd.midge.bundle.v1',
  'trust list': 'application/vnd.midge.trust.v1',
  'rollback order': 'application/vnd.midge.rollback.v1',
} as const;

export type DocumentKind = keyof typeof CONTENT_TYPES;

/** A short name for a public key, for people to compare. */
export const fingerprintOf = (publicKey: Uint8Array): string => toHex(sha256(publicKey).subarray(0, 8));

export function signDocument(kind: DocumentKind, fields: object, secretKey: Uint8Array): Uint8Array {
  return sign(CONTENT_TYPES[kind], encodeCbor(fields), secretKey);
}

/** @param checkSigner throws unless that key may sign this. Nothing that a stranger signed is parsed. */
export function openDocument(
  kind: DocumentKind,
  bytes: Uint8Array,
  checkSigner: (key: Uint8Array) => void,
): { readonly signer: Uint8Array; readonly fields: ValueObject } {
  const document = parseEnvelope(kind, bytes);
  const signer = document.keyId;
  if (!(signer instanceof Uint8Array)) throw damaged(kind, 'it does not name the key that signed it.');
  if (!hasValidSignature(document, signer)) throw damaged(kind, 'its signature does not match its contents.');
  checkSigner(signer);
  if (document.contentType !== CONTENT_TYPES[kind]) {
    throw new MidgeError('bad-bundle', `this is signed, but is not a ${kind} that this release of Midge can read.`);
  }
  const fields = toValue(decodeCbor(document.payload));
  if (!isObject(fields)) throw damaged(kind, 'it is empty.');
  return { signer: new Uint8Array(signer), fields };
}

export function damaged(kind: DocumentKind, reason: string): MidgeError {
  return new MidgeError('bad-bundle', `the ${kind} is altered or damaged: ${reason} Copy or build it again.`);
}

function parseEnvelope(kind: DocumentKind, bytes: Uint8Array): Sign1 {
  let document: Sign1;
  try {
    document = parseSign1(bytes);
  } catch (error) {
    throw error instanceof MidgeError ? damaged(kind, error.message) : error;
  }
  // The signature does not cover the envelope, so only its canonical encoding is accepted.
  if (sameBytes(serialize(document.protectedBytes, document.payload, document.signature), bytes)) return document;
  throw damaged(kind, 'its envelope has been changed.');
}
