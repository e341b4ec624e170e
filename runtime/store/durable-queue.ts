import type { Journal } from './journal.ts';
import { fromSortable, sortable } from './store.ts';
import type { StoredTable, StoredValue } from './table.ts';

/** Identifies an item to the queue that it is in. It is the row's whole key, so that using it builds no string. */
export type Ticket = string & { readonly isTicket: true };

export interface Queued<Item> {
  readonly ticket: Ticket;
  /** Empty if it was pushed without one. */
  readonly owner: string;
  readonly item: Item;
}

export const numberOf = (ticket: Ticket): number => fromSortable(ticket.slice(ticket.lastIndexOf('/') + 1));

/**
 * Numbered items that survive a restart, as the rows `TABLE/NUMBER` or `TABLE/OWNER/NUMBER`. Its user holds them in
 * memory too, and may remove them in any order. Each change joins the journal's current commit.
 */
export class DurableQueue<Item> {
  /** The number of the newest item. */
  last = 0;

  constructor(
    private readonly journal: Journal,
    private readonly table: StoredTable<Item>,
  ) {}

  /** The stored items, each owner's in order. Read them all before the first `push`. */
  async *replay(): AsyncGenerator<Queued<Item>> {
    const { prefix, codec } = this.table;
    for await (const page of this.journal.pages(prefix, '')) {
      for (const [key, bytes] of page) {
        const ticket = key as Ticket;
        this.last = Math.max(this.last, numberOf(ticket));
        yield { ticket, owner: key.slice(prefix.length, key.lastIndexOf('/')), item: codec.decode(bytes) };
      }
    }
  }

  push(item: Item, owner?: string): Ticket {
    const { prefix, codec } = this.table;
    const number = sortable(++this.last);
    const key = owner === undefined ? prefix + number : `${prefix}${owner}/${number}`;
    this.journal.put(key, codec.encode(item));
    return key as Ticket;
  }

  replace(ticket: Ticket, item: Item): void {
    this.journal.put(ticket, this.table.codec.encode(item));
  }

  /**
   * An item that is pushed and removed within one commit never reaches the disk.
   * @param wasReplaced turns that off, since the disk may hold the earlier version
   */
  remove(ticket: Ticket, wasReplaced = false): void {
    if (wasReplaced) this.journal.delete(ticket);
    else this.journal.retract(ticket);
  }
}

/** Where a `DiskQueue` stores `removed` and `last`: in one row, or in two. */
export type Ends =
  | StoredValue<[removed: number, last: number]>
  | { readonly removed: StoredValue<number>; readonly last: StoredValue<number> };

/** A queue that may be too long for memory: items stay on disk, leave from the front, and never reuse a number. */
export class DiskQueue<Item> {
  /** It holds the items from `removed + 1` to `last`. */
  removed = 0;
  last = 0;
  readonly #saveRemoved: () => void;
  readonly #saveLast: () => void;

  constructor(
    private readonly journal: Journal,
    private readonly table: StoredTable<Item>,
    private readonly ends: Ends,
  ) {
    if ('last' in ends) {
      this.#saveRemoved = ends.removed.saver(journal, () => this.removed);
      this.#saveLast = ends.last.saver(journal, () => this.last);
    } else this.#saveRemoved = this.#saveLast = ends.saver(journal, () => [this.removed, this.last]);
  }

  async restore(): Promise<this> {
    const { journal, ends } = this;
    const stored =
      'last' in ends ? Promise.all([ends.removed.get(journal), ends.last.get(journal)]) : ends.get(journal);
    [this.removed = 0, this.last = 0] = (await stored) ?? [];
    return this;
  }

  get length(): number {
    return this.last - this.removed;
  }

  /** @returns the item's number */
  push(item: Item): number {
    this.table.put(this.journal, ++this.last, item);
    this.#saveLast();
    return this.last;
  }

  /** Up to `most` items from number `after + 1` on. One that was lost to damage is `undefined`. */
  peek(most: number, after = this.removed): Promise<(Item | undefined)[]> {
    const length = Math.min(most, this.last - after);
    return Promise.all(Array.from({ length }, (_, index) => this.table.get(this.journal, after + 1 + index)));
  }

  /** Removes the oldest item, or all up to and including `number`. */
  shift(number = this.removed + 1): void {
    while (this.removed < number) this.table.retract(this.journal, ++this.removed);
    this.#saveRemoved();
  }
}
