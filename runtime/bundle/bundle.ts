import { sha256 } from '@noble/hashes/sha2.js';
import { MidgeError, quote, within } from '../base/errors.ts';
import { PI, type Profile } from '../base/profiles.ts';
import { RELEASE } from '../base/release.ts';
import { formatSize } from '../base/units.ts';
import { toHex } from '../encoding/bytes.ts';
import { isObject, type Value, type ValueObject } from '../encoding/value.ts';
import { type Manifest, parseManifest } from './manifest.ts';
import { damaged, openDocument, signDocument } from './signed.ts';
import { checkRights, publisherOf, type TrustList } from './trust-list.ts';

/** The level of what a bundle may use. It rises whenever a release adds to that, so that an older node refuses the bundle. */
const LATEST_RUNTIME = 2;

/**
 * The oldest runtime that this code appears to need, so that a bundle which uses nothing new suits older nodes too.
 * A computed name escapes it, and then fails its turn on an older node. It has no effect on what a node provides.
 */
const runtimeNeededBy = (code: string): number => (/[.{,]\s*localTime\b|\bio\.unit\(/.test(code) ? 2 : 1);

/** Marks a developer's build, which may share its version with others, and so runs on one node only. */
export type Draft = { readonly node: string; readonly number: number };

/** A bundle whose signature has been checked. */
export interface Bundle {
  /** The first 128 bits of the SHA-256 of `bytes`, in hex. */
  readonly id: string;
  readonly bytes: Uint8Array;
  readonly publisher: Uint8Array;
  readonly manifest: Manifest;
  readonly code: string;
  readonly draft: Draft | undefined;
}

export const bundleIdOf = (bytes: Uint8Array): string => toHex(sha256(bytes).subarray(0, 16));

/** @param manifest `agent.json` as it was written, so that a bundle spends no bytes on defaults */
export function signBundle(manifest: ValueObject, code: string, secretKey: Uint8Array, draft?: Draft): Uint8Array {
  return signDocument('bundle', { runtime: runtimeNeededBy(code), manifest, code, ...(draft && { draft }) }, secretKey);
}

/** Returns the bundle if exactly these bytes were signed by a key that may publish them. Runs none of it. */
export function verifyBundle(bytes: Uint8Array, trust: TrustList, maxSize = PI.bundle): Bundle {
  checkSize(bytes.length, maxSize);
  const bundle = readBundle(bytes, (key) => publisherOf(trust, key));
  checkRights(trust, bundle);
  return bundle;
}

/** Checks only the bundle's integrity. `verifyBundle` also checks that it may run. */
export function readBundle(bytes: Uint8Array, checkSigner: (key: Uint8Array) => void = () => undefined): Bundle {
  const { signer, fields } = openDocument('bundle', bytes, checkSigner);
  // Check this first: a newer manifest's fields would be reported as typos.
  if (typeof fields.runtime !== 'number' || fields.runtime > LATEST_RUNTIME) {
    const levels = `runtime ${quote(fields.runtime)}, and Midge ${RELEASE} here has runtime ${LATEST_RUNTIME}`;
    throw new MidgeError('bad-bundle', `the bundle needs ${levels}. Upgrade this node, or build with its release.`);
  }
  if (typeof fields.code !== 'string') throw damaged('bundle', 'it holds no code.');
  const manifest = within("the bundle's manifest", () => parseManifest(fields.manifest));
  return { id: bundleIdOf(bytes), bytes, publisher: signer, manifest, code: fields.code, draft: draftIn(fields.draft) };
}

/** Refuses a bundle that is not meant for this node, or that its profile has no room for. */
export function checkSuits({ manifest, bytes, draft }: Bundle, node: string, profile: Profile): void {
  const { name, profiles, memory } = manifest;
  checkSize(bytes.length, profile.bundle);
  if (!profiles.includes(profile.name)) {
    const signedFor = profiles.join(' and ');
    throw new MidgeError('denied', `${name} is signed for ${signedFor}, and this node is a ${profile.name}.`);
  }
  if (draft && draft.node !== node) {
    throw new MidgeError('denied', `this build of ${name} was made by \`midge dev\` for ${draft.node} alone.`);
  }
  if (memory > profile.heap) {
    const sizes = `${formatSize(memory)}; a ${profile.name} has ${formatSize(profile.heap)}`;
    throw new MidgeError('too-large', `${name} needs ${sizes}.`);
  }
}

export function checkSize(size: number, limit: number): void {
  if (size <= limit) return;
  throw new MidgeError('too-large', `the bundle is ${formatSize(size)}; the limit is ${formatSize(limit)}.`);
}

function draftIn(field: Value | undefined): Draft | undefined {
  if (field === undefined) return undefined;
  if (isObject(field) && typeof field.node === 'string' && Number.isSafeInteger(field.number)) return field as Draft;
  throw damaged('bundle', 'its draft mark cannot be read.');
}
