import { sha256 } from '@noble/hashes/sha2.js';
import { sameBytes, toHex } from '../encoding/bytes.ts';
import { decodeCbor, encodeCbor, toValue } from '../encoding/cbor.ts';
import { isObject, type ValueObject } from '../encoding/value.ts';
import { MidgeError, within } from '../errors.ts';
import { PI } from '../profiles.ts';
import { formatSize } from '../units.ts';
import { contentTypeOf, hasValidSignature, keyIdOf, parseSign1, type Sign1, serialize, sign } from './cose.ts';
import { type Manifest, parseManifest } from './manifest.ts';

const CONTENT_TYPE = 'application/vnd.midge.bundle.v1';

/** A bundle whose signature has been checked. */
export interface Bundle {
  /** The first 128 bits of the SHA-256 of `bytes`, in hex. */
  readonly id: string;
  readonly bytes: Uint8Array;
  readonly publisher: Uint8Array;
  readonly manifest: Manifest;
  readonly code: string;
}

export const bundleIdOf = (bytes: Uint8Array): string => toHex(sha256(bytes).subarray(0, 16));

/** A short name for a public key, for people to compare. */
export const fingerprintOf = (publicKey: Uint8Array): string => toHex(sha256(publicKey).subarray(0, 8));

/** @param manifest `agent.json` as it was written, so that a bundle spends no bytes on defaults */
export function signBundle(manifest: ValueObject, code: string, secretKey: Uint8Array): Uint8Array {
  return sign(CONTENT_TYPE, encodeCbor({ manifest, code }), secretKey);
}

/** Returns the bundle if one of the trusted keys signed exactly these bytes. Runs none of it. */
export function verifyBundle(bytes: Uint8Array, trusted: readonly Uint8Array[], maxSize = PI.bundle): Bundle {
  if (bytes.length > maxSize) {
    throw new MidgeError(
      'too-large',
      `the bundle is ${formatSize(bytes.length)}; the limit is ${formatSize(maxSize)}.`,
    );
  }
  const document = parseEnvelope(bytes);
  const signer = keyIdOf(document);
  if (!(signer instanceof Uint8Array)) throw damaged('it does not name the key that signed it.');
  if (!hasValidSignature(document, signer)) throw damaged('its signature does not match its contents.');
  if (!trusted.some((key) => sameBytes(key, signer))) {
    const known = trusted.map(fingerprintOf).join(', ');
    throw new MidgeError(
      'untrusted',
      `the bundle is signed by unknown key ${fingerprintOf(signer)} (trusted: ${known}). Sign it with a trusted key.`,
    );
  }
  if (contentTypeOf(document) !== CONTENT_TYPE) {
    throw new MidgeError('bad-bundle', 'this is signed, but is not a bundle that this release of Midge can read.');
  }
  const payload = toValue(decodeCbor(document.payload));
  if (!isObject(payload) || typeof payload.code !== 'string') throw damaged('it holds no code.');
  const manifest = within("the bundle's manifest", () => parseManifest(payload.manifest));
  return { id: bundleIdOf(bytes), bytes, publisher: new Uint8Array(signer), manifest, code: payload.code };
}

function parseEnvelope(bytes: Uint8Array): Sign1 {
  let document: Sign1;
  try {
    document = parseSign1(bytes);
  } catch (error) {
    throw error instanceof MidgeError ? damaged(error.message) : error;
  }
  // The signature does not cover the envelope, so only its one plain spelling is accepted.
  if (sameBytes(serialize(document.protectedBytes, document.payload, document.signature), bytes)) return document;
  throw damaged('its envelope has been changed.');
}

function damaged(reason: string): MidgeError {
  return new MidgeError('bad-bundle', `the bundle is altered or damaged: ${reason} Copy or build it again.`);
}
