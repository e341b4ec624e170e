import * as v from 'valibot';
import { matchesPattern } from '../acl/address.ts';
import { MidgeError } from '../base/errors.ts';
import { sameBytes } from '../encoding/bytes.ts';
import { stringifyJson } from '../encoding/json.ts';
import type { Manifest } from './manifest.ts';
import { damaged, fingerprintOf, openDocument, signDocument } from './signed.ts';

/** `apps` and `grants` are patterns, in which `*` stands for any run of characters. */
export type Publisher = {
  readonly name: string;
  readonly key: Uint8Array;
  readonly apps: readonly string[];
  readonly grants: readonly string[];
};

/** Whose code a fleet runs. Each list is signed by the root of the one before, so a list can hand the root on. */
export type TrustList = {
  readonly number: number;
  /** It may publish anything. */
  readonly root: Uint8Array;
  readonly publishers: readonly Publisher[];
  /** Fingerprints of keys, and ids of bundles. */
  readonly revoked: readonly string[];
};

const KEY = v.pipe(v.instance(Uint8Array), v.length(32));
const TEXTS = v.array(v.string());
const PUBLISHERS = v.array(v.object({ name: v.string(), key: KEY, apps: TEXTS, grants: TEXTS }));
const LIST = v.object({
  number: v.pipe(v.number(), v.safeInteger()),
  root: KEY,
  publishers: PUBLISHERS,
  revoked: TEXTS,
});

const EVERYTHING = { apps: ['*'], grants: ['*'] } as const;

/** The implicit first list, which applies until the root signs one. */
export function trusting(root: Uint8Array, ...others: readonly Uint8Array[]): TrustList {
  const publishers = others.map((key) => ({ name: fingerprintOf(key), key, ...EVERYTHING }));
  return { number: 0, root, publishers, revoked: [] };
}

export const everyPublisher = ({ root, publishers }: TrustList): Publisher[] => [
  { name: 'root', key: root, ...EVERYTHING },
  ...publishers,
];

export function publisherOf(trust: TrustList, key: Uint8Array): Publisher {
  const fingerprint = fingerprintOf(key);
  if (trust.revoked.includes(fingerprint)) {
    throw new MidgeError('untrusted', `it is signed by key ${fingerprint}, which is revoked. Sign it with another.`);
  }
  const known = everyPublisher(trust);
  const publisher = known.find((candidate) => sameBytes(candidate.key, key));
  if (publisher) return publisher;
  const trusted = known.slice(0, 8).map((candidate) => fingerprintOf(candidate.key));
  throw new MidgeError(
    'untrusted',
    `it is signed by unknown key ${fingerprint} (trusted: ${trusted.join(', ')}). Sign it with a trusted key.`,
  );
}

/** The publisher of that key, if the app's name is one of theirs. */
export function ownerOf(trust: TrustList, key: Uint8Array, app: string): Publisher {
  const publisher = publisherOf(trust, key);
  if (publisher.apps.some((pattern) => matchesPattern(pattern, app))) return publisher;
  throw new MidgeError('untrusted', `${publisher.name} may publish ${publisher.apps.join(', ')}, but not ${app}.`);
}

export function checkRights(trust: TrustList, bundle: { id: string; publisher: Uint8Array; manifest: Manifest }): void {
  const { name, version, grants } = bundle.manifest;
  const publisher = ownerOf(trust, bundle.publisher, name);
  const excess = grants.find((grant) => !publisher.grants.some((allowed) => covers(allowed, grant)));
  if (excess) throw new MidgeError('untrusted', `${name} asks for "${excess}", which ${publisher.name} may not grant.`);
  if (trust.revoked.includes(bundle.id))
    throw new MidgeError('untrusted', `this build of ${name} ${version} is revoked.`);
}

export function covers(allowed: string, grant: string): boolean {
  // `send:pump-*` names agents on the same node, so its star must not stretch over an `@`.
  const isLocalOnly = allowed.startsWith('send:') && allowed !== 'send:*' && !allowed.includes('@');
  return matchesPattern(allowed, grant) && !(isLocalOnly && grant.includes('@'));
}

export const signTrustList = (list: TrustList, secretKey: Uint8Array): Uint8Array =>
  signDocument('trust list', list, secretKey);

/** Checks only the list's integrity. `follow` also checks who signed it. */
export function readTrustList(bytes: Uint8Array): TrustList & { readonly signer: Uint8Array } {
  const { signer, fields } = openDocument('trust list', bytes, () => undefined);
  if (!v.is(LIST, fields)) throw damaged('trust list', 'it lacks a field.');
  const { number, root, publishers, revoked } = fields;
  return { number, root, publishers, revoked, signer };
}

/** Applies a chain of signed lists to the current one, skipping any that are not newer. */
export function follow(start: TrustList, documents: readonly Uint8Array[]): TrustList {
  let current = start;
  for (const { signer, ...next } of documents.map(readTrustList)) {
    if (next.number <= current.number) {
      if (sameBytes(signer, current.root)) checkIsHistory(next, current);
      continue;
    }
    if (!sameBytes(signer, current.root)) {
      const keys = `${fingerprintOf(signer)}, not by the root key ${fingerprintOf(current.root)}`;
      throw new MidgeError('untrusted', `trust list ${next.number} is signed by ${keys}.`);
    }
    const forgotten = current.revoked.find((entry) => !next.revoked.includes(entry));
    if (forgotten) throw new MidgeError('conflict', `trust list ${next.number} forgets that ${forgotten} is revoked.`);
    current = next;
  }
  return current;
}

/** After a restore from backup, a different list may be signed with a used number. It must not be skipped as a repeat. */
function checkIsHistory(old: TrustList, current: TrustList): void {
  const isKnown =
    old.number === current.number
      ? stringifyJson(old) === stringifyJson(current)
      : old.revoked.every((entry) => current.revoked.includes(entry));
  if (isKnown) return;
  const advice = 'Sign one with a higher number, which revokes all that this one does';
  throw new MidgeError(
    'conflict',
    `trust list ${old.number} is not one that led to list ${current.number}, which is here. ${advice}.`,
  );
}
