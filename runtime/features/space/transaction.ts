import { isOperator } from '../../acl/address.ts';
import { MidgeError, quote } from '../../base/errors.ts';
import { formatSize, KiB } from '../../base/units.ts';
import { decodeStored, encodeCbor } from '../../encoding/cbor.ts';
import type { Value } from '../../encoding/value.ts';
import type { ItemStore } from './item-store.ts';
import { type Change, checkAccess, checkKey, mayRead, mayWrite, owns, type StoredItem, sizeOf } from './items.ts';

export type Listed = { readonly key: string; readonly value: Value; readonly owner: string };

/** No one agent may fill the space. */
const SHARE_FOR_AN_AGENT = 1 / 2;
/** A page must fit a small agent's heap. It holds one item at least. */
const PAGE_BYTES = 8 * KiB;
const PAGE_ITEMS = 100;

/** The space as one party sees it: within its rights, and with its own changes that are not committed yet. */
export class SpaceTransaction {
  #pending = new Map<string, StoredItem | undefined>();
  /** What those changes add to each owner's bytes. */
  #growth = new Map<string, number>();

  /** @param onChange hears of each change before it counts here, and may refuse it by throwing */
  constructor(
    private readonly store: ItemStore,
    private readonly who: string,
    private readonly onChange: (change: Change) => void,
    earlier?: SpaceTransaction,
  ) {
    if (!earlier) return;
    this.#pending = new Map(earlier.#pending);
    this.#growth = new Map(earlier.#growth);
  }

  /** Nothing if there is no such item, or none that this party may read. */
  find(key: Value | undefined): StoredItem | undefined {
    const item = this.#at(checkKey(key));
    return item && mayRead(this.who, this.store.node, item) ? item : undefined;
  }

  get(key: Value | undefined): Value | undefined {
    const item = this.find(key);
    return item && decodeStored<Value>(item.value);
  }

  take(key: Value | undefined): Value | undefined {
    const item = this.find(key);
    if (!item) return undefined;
    this.#checkMayWrite(key as string, item);
    this.#change(key as string, undefined);
    return decodeStored<Value>(item.value);
  }

  put(name: Value | undefined, value: Value | undefined, access: Value | undefined): void {
    const key = checkKey(name);
    const old = this.#at(key);
    if (value === undefined)
      throw new MidgeError('bad-input', `the value for ${quote(key)} is undefined. Use take to remove it.`);
    if (old) this.#checkMayWrite(key, old);
    else this.#checkMayAdd(key);
    if (old && access !== undefined && !owns(this.who, this.store.node, old))
      throw new MidgeError('denied', `only ${old.owner} and operators may change who has access to ${quote(key)}.`);
    const { read, write } = access === undefined && old ? old : checkAccess(access ?? {});
    const item = { owner: old?.owner ?? this.who, read, write, value: new Uint8Array(encodeCbor(value)) };
    this.#checkRoom(item.owner, sizeOf(key, item) - sizeOf(key, old));
    this.#change(key, item);
  }

  /** @param onWork hears how many keys and patterns are looked at, which may be many more than are listed */
  list(
    start: Value | undefined,
    last: Value | undefined,
    limit: Value | undefined = PAGE_ITEMS,
    onWork?: (lookups: number) => void,
  ): Listed[] {
    const [prefix, after] = [checkKey(start ?? '', 0), checkKey(last ?? '', 0)];
    if (typeof limit !== 'number' || limit < 1) throw new MidgeError('bad-input', '"limit" must be a number from 1.');
    const page: Listed[] = [];
    let room = PAGE_BYTES;
    onWork?.(this.#pending.size / 2);
    for (const key of this.#keysFrom([prefix, after].sort()[1] as string)) {
      if (!key.startsWith(prefix) || page.length >= Math.min(limit, PAGE_ITEMS)) break;
      const item = key === after ? undefined : this.#at(key);
      if (!item || !mayRead(this.who, this.store.node, item)) {
        onWork?.(item ? 1 + (item.read.length + item.write.length) / 4 : 1);
        continue;
      }
      room -= sizeOf(key, item);
      if (room < 0 && page.length > 0) break;
      page.push({ key, value: decodeStored<Value>(item.value), owner: item.owner });
    }
    return page;
  }

  #at(key: string): StoredItem | undefined {
    return this.#pending.has(key) ? this.#pending.get(key) : this.store.get(key);
  }

  /** The stored keys and the new ones, merged. */
  *#keysFrom(first: string): Generator<string> {
    const added = [...this.#pending.keys()].filter((key) => key >= first && !this.store.get(key)).sort();
    for (const key of this.store.keysFrom(first)) {
      while (added.length > 0 && (added[0] as string) < key) yield added.shift() as string;
      yield key;
    }
    yield* added;
  }

  #change(key: string, item: StoredItem | undefined): void {
    const old = this.#at(key);
    const { owner } = (old ?? item) as StoredItem;
    this.onChange({ key, item });
    this.#growth.set(owner, (this.#growth.get(owner) ?? 0) + sizeOf(key, item) - sizeOf(key, old));
    this.#pending.set(key, item);
  }

  #checkMayWrite(key: string, item: StoredItem): void {
    if (!mayWrite(this.who, this.store.node, item))
      throw new MidgeError('denied', `${this.who} may not change ${quote(key)} on ${this.store.node}.`);
  }

  /** An item whose key ends in `/` guards the keys that start with it. */
  #checkMayAdd(key: string): void {
    for (const { index } of key.matchAll(/\//g)) {
      const folder = this.#at(key.slice(0, index + 1));
      if (folder) this.#checkMayWrite(key.slice(0, index + 1), folder);
    }
  }

  #checkRoom(owner: string, bytes: number): void {
    const { node, capacity, storedBytes } = this.store;
    if (bytes <= 0) return;
    const share = isOperator(owner, node) ? capacity : capacity * SHARE_FOR_AN_AGENT;
    const grown = [...this.#growth.values()].reduce((sum, growth) => sum + growth, 0);
    if (storedBytes + grown + bytes > capacity)
      throw new MidgeError('quota', `the space on ${node} has used its ${formatSize(capacity)}. Take some items out.`);
    if (this.store.bytesOf(owner) + (this.#growth.get(owner) ?? 0) + bytes > share)
      throw new MidgeError(
        'quota',
        `${owner} has used its ${formatSize(share)} of the space on ${node}. Take some items out.`,
      );
  }
}
