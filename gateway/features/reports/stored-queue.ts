import { decodeStored, encodeCbor } from '../../../runtime/encoding/cbor.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import { sortable } from '../../../runtime/store/store.ts';

/** A queue that is all in the store, for one reader. Changes are part of the journal's current commit. */
export class StoredQueue<Item> {
  /** Items `taken + 1` to `added` are waiting. */
  taken = 0;
  added = 0;

  constructor(
    private readonly journal: Journal,
    private readonly name: string,
  ) {}

  async restore(): Promise<void> {
    const stored = await this.journal.get(this.name);
    if (stored) [this.taken, this.added] = decodeStored<[number, number]>(stored);
  }

  get length(): number {
    return this.added - this.taken;
  }

  add(item: Item): void {
    this.journal.put(this.#keyOf(++this.added), encodeCbor(item));
    this.#save();
  }

  /** Oldest first. In place of one that damage to the store has cost, there is nothing. */
  peek(most: number): Promise<(Item | undefined)[]> {
    const read = async (_: unknown, step: number): Promise<Item | undefined> => {
      const bytes = await this.journal.get(this.#keyOf(this.taken + 1 + step));
      return bytes && decodeStored<Item>(bytes);
    };
    return Promise.all(Array.from({ length: Math.min(most, this.length) }, read));
  }

  shift(): void {
    this.journal.retract(this.#keyOf(++this.taken));
    this.#save();
  }

  #keyOf(place: number): string {
    return `${this.name}/${sortable(place)}`;
  }

  #save(): void {
    this.journal.put(this.name, () => encodeCbor([this.taken, this.added]));
  }
}
