import { MidgeError } from '../base/errors.ts';
import { sameBytes } from '../encoding/bytes.ts';
import { fingerprintOf } from './signed.ts';
import { everyPublisher, type Publisher, type TrustList } from './trust-list.ts';

/* Each function returns the next version of a trust list, unsigned. */

function conflict(message: string): never {
  throw new MidgeError('conflict', message);
}

/** A key that is there already gets the new name and rights. */
export function withPublisher(list: TrustList, publisher: Publisher): TrustList {
  const others = list.publishers.filter(({ key }) => !sameBytes(key, publisher.key));
  checkUsable(list, publisher.key);
  if (publisher.name === 'root' || others.some(({ name }) => name === publisher.name)) {
    conflict(`another key is called ${publisher.name}. Choose a --name, or use \`midge trust rotate\`.`);
  }
  return { ...list, number: list.number + 1, publishers: [...others, publisher] };
}

/** @param entry a key's fingerprint, or a bundle's id */
export function withRevoked(list: TrustList, entry: string): TrustList {
  if (entry === fingerprintOf(list.root)) {
    conflict('that is the root key. Hand the root on with `midge trust rotate`, then revoke it.');
  }
  if (list.revoked.includes(entry)) conflict(`${entry} is revoked already.`);
  const publishers = list.publishers.filter(({ key }) => fingerprintOf(key) !== entry);
  return { ...list, number: list.number + 1, publishers, revoked: [...list.revoked, entry] };
}

/** The old key keeps its right to publish under another name, or all that it has signed would stop at once. */
export function withRotated(list: TrustList, old: Publisher, key: Uint8Array): TrustList {
  const number = list.number + 1;
  const isRoot = sameBytes(old.key, list.root);
  checkUsable(list, key);
  if (sameBytes(old.key, key)) conflict('the new key is the old one.');
  const holder = list.publishers.find((other) => sameBytes(other.key, key));
  // A publisher that becomes the root loses no right.
  if (holder && !isRoot) conflict(`the new key belongs to ${holder.name}, whose apps would stop. Make another.`);
  const others = list.publishers.filter((other) => other !== holder && !sameBytes(other.key, old.key));
  const retired = { ...old, name: `${old.name}-until-${number}` };
  return {
    ...list,
    number,
    root: isRoot ? key : list.root,
    publishers: [...others, retired, ...(isRoot ? [] : [{ ...old, key }])],
  };
}

export function describeChange(before: TrustList, after: TrustList): string {
  const entryOf = ({ name, key, apps, grants }: Publisher): string =>
    `${name} (${fingerprintOf(key)}) for apps ${apps.join(',')} with grants ${grants.join(',') || 'none'}`;
  const known = everyPublisher(before).map(entryOf);
  const trusted = everyPublisher(after)
    .map(entryOf)
    .filter((entry) => !known.includes(entry));
  const revoked = after.revoked
    .filter((entry) => !before.revoked.includes(entry))
    .map((entry) => {
      const owner = before.publishers.find(({ key }) => fingerprintOf(key) === entry);
      return `revokes ${owner ? `${owner.name} (${entry})` : entry}`;
    });
  return [...trusted.map((entry) => `trusts ${entry}`), ...revoked].join('; ') || 'confirms the one before';
}

function checkUsable({ root, revoked }: TrustList, key: Uint8Array): void {
  if (revoked.includes(fingerprintOf(key))) conflict('that key is revoked for good. Make a new one.');
  if (sameBytes(key, root)) conflict('that is the root key, which may publish anything already.');
}
