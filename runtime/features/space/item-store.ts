import { MiB } from '../../base/units.ts';
import type { Services } from '../../host/services.ts';
import type { StorageBudget } from '../../host/storage.ts';
import { RECORD } from '../../store/codec.ts';
import { MemoryTable } from '../../store/memory-table.ts';
import { defineTable } from '../../store/table.ts';
import { type Change, type StoredItem, sizeOf } from './items.ts';

const ITEMS = defineTable<StoredItem>('space', { codec: RECORD });

const SHARE_OF_STORAGE = 1 / 32;
/** Turns read it without waiting, so all of it is in memory. */
const LARGEST_SPACE = 16 * MiB;

/** A node's information space, as committed turns have left it. */
export class ItemStore {
  readonly node: string;
  readonly capacity: number;
  storedBytes = 0;
  readonly #items: MemoryTable<StoredItem>;
  readonly #sortedKeys: string[] = [];
  readonly #bytesByOwner = new Map<string, number>();

  constructor(
    { journal, profile, node }: Services,
    private readonly storage: StorageBudget,
  ) {
    this.node = node;
    this.capacity = Math.min(profile.storage * SHARE_OF_STORAGE, LARGEST_SPACE);
    this.#items = new MemoryTable(journal, ITEMS);
  }

  async restore(): Promise<void> {
    for (const [key, item] of await this.#items.restore()) {
      this.#sortedKeys.push(key);
      this.#account(key, item, 1);
    }
  }

  get(key: string): StoredItem | undefined {
    return this.#items.get(key);
  }

  bytesOf(owner: string): number {
    return this.#bytesByOwner.get(owner) ?? 0;
  }

  *keysFrom(first: string): Generator<string> {
    for (let index = this.#positionOf(first); index < this.#sortedKeys.length; index++)
      yield this.#sortedKeys[index] as string;
  }

  apply({ key, item }: Change): void {
    const old = this.get(key);
    this.#account(key, old, -1);
    this.#account(key, item, 1);
    if (item) this.#items.set(key, item);
    else this.#items.delete(key);
    if (item && !old) this.#sortedKeys.splice(this.#positionOf(key), 0, key);
    if (old && !item) this.#sortedKeys.splice(this.#positionOf(key), 1);
  }

  #account(key: string, item: StoredItem | undefined, sign: 1 | -1): void {
    if (!item) return;
    const change = sign * sizeOf(key, item);
    const total = this.bytesOf(item.owner) + change;
    this.storedBytes += change;
    this.storage.used += change;
    if (total > 0) this.#bytesByOwner.set(item.owner, total);
    else this.#bytesByOwner.delete(item.owner);
  }

  /** The index of the first key that is not less than `key`. */
  #positionOf(key: string): number {
    let [low, high] = [0, this.#sortedKeys.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#sortedKeys[middle] as string) < key) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
