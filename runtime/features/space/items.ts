import * as v from 'valibot';
import { isOperator, matchesPattern, nodeOf } from '../../acl/address.ts';
import { checked } from '../../base/checking.ts';
import { MidgeError, quote } from '../../base/errors.ts';
import { ACCEPT_LOCAL } from '../../bundle/manifest.ts';
import type { Value } from '../../encoding/value.ts';

export type StoredItem = {
  readonly owner: string;
  readonly read: readonly string[];
  readonly write: readonly string[];
  /** In CBOR. */
  readonly value: Uint8Array;
};

/** Without an item, the key is taken. */
export type Change = { readonly key: string; readonly item: StoredItem | undefined };

const LONGEST_KEY = 200;
/** Roughly what an item costs in memory beyond its bytes, so that a flood of tiny ones meets its quota too. */
const ITEM_OVERHEAD = 128;

const patterns = v.optional(
  v.pipe(
    v.array(v.pipe(v.string(), v.regex(/^(\*|local|[^\s@]{1,127}@\S{1,127})$/, 'expected name@node, "local" or "*"'))),
    v.maxLength(32),
  ),
  [],
);
const Access = v.strictObject({ read: patterns, write: patterns });

export const checkAccess = (access: Value): Pick<StoredItem, 'read' | 'write'> =>
  checked(Access, access, 'the access list');

export function checkKey(key: Value | undefined, shortest = 1): string {
  if (typeof key === 'string' && key.length >= shortest && key.length <= LONGEST_KEY && !/[^!-~]/.test(key)) return key;
  const rule = `up to ${LONGEST_KEY} ASCII characters and no spaces; encodeURIComponent makes any text fit`;
  throw new MidgeError('bad-input', `${quote(key)} is not a key. Use ${rule}.`);
}

export function sizeOf(key: string, item: StoredItem | undefined): number {
  return item ? ITEM_OVERHEAD + key.length + item.value.length + [...item.read, ...item.write].join().length : 0;
}

export const owns = (who: string, node: string, { owner }: StoredItem): boolean =>
  who === owner || isOperator(who, node);

export const mayWrite = (who: string, node: string, item: StoredItem): boolean =>
  owns(who, node, item) || isListed(who, node, item.write);

export const mayRead = (who: string, node: string, item: StoredItem): boolean =>
  isListed(who, node, item.read) || mayWrite(who, node, item);

const isListed = (who: string, node: string, list: readonly string[]): boolean =>
  list.some((pattern) => (pattern === ACCEPT_LOCAL ? nodeOf(who) === node : matchesPattern(pattern, who)));
