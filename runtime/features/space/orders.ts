import { MidgeError, quote } from '../../base/errors.ts';
import type { Profile } from '../../base/profiles.ts';
import { formatSize } from '../../base/units.ts';
import { decodeStored, encodeCbor } from '../../encoding/cbor.ts';
import type { Value, ValueObject } from '../../encoding/value.ts';
import type { InformationSpace } from './space.ts';
import { SpaceTransaction } from './transaction.ts';

/** An item as operators see it. */
export type ItemDetails = {
  readonly key: string;
  readonly value: Value;
  readonly owner: string;
  readonly access: { readonly read: readonly string[]; readonly write: readonly string[] };
};

/** Carries out an operator's order about the space. No turn may be under way. */
export function useSpace(space: InformationSpace, profile: Profile, operator: string, args: ValueObject): Value {
  const { verb, key, value, access, prefix, after, limit } = args;
  const transaction = new SpaceTransaction(space.items, operator, (change) => space.apply(change, operator));
  const describe = (name: Value | undefined): ItemDetails => {
    const item = transaction.find(name);
    if (!item) throw new MidgeError('not-found', `the space has no item ${quote(name)}.`);
    const { owner, read, write } = item;
    return { key: name as string, value: decodeStored<Value>(item.value), owner, access: { read, write } };
  };
  if (verb === 'list') return transaction.list(prefix, after, limit).map((item) => describe(item.key));
  if (verb === 'put' && encodeCbor(value).length > profile.message)
    throw new MidgeError('too-large', `the value is larger than the limit of ${formatSize(profile.message)}.`);
  if (verb === 'put') transaction.put(key, value, access);
  const item = describe(key);
  if (verb === 'take') transaction.take(key);
  return item;
}
