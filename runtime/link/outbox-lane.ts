import { type Parcel, unpack } from '../acl/cbor-form.ts';
import type { Emitter } from '../base/emitter.ts';
import { Queue } from '../base/queue.ts';
import { KiB } from '../base/units.ts';
import type { Journal } from '../store/journal.ts';
import { defineTable, type StoredValue, subkey } from '../store/table.ts';

export interface Entry {
  readonly run: number;
  /** Undefined once the message has been withdrawn. The entry still uses up its number. */
  parcel: Parcel | undefined;
  /** It may have reached the other end. */
  wasSent: boolean;
}

type PageRow = [run: number, ...messages: (Uint8Array | null)[]];

/** Keyed by peer, lane and the number of the page's first entry. */
export const PAGES = defineTable<PageRow>('outbox', { lostRow: 'messages that waited to go to {owner}' });

/** Entries that were committed together share a row, so that a burst of small messages costs few writes. */
interface Page {
  readonly row: StoredValue<PageRow>;
  readonly entries: Entry[];
  /** The number after its last entry. */
  end: number;
  /** How many more bytes it takes. Zero once its commit has begun. */
  room: number;
}

const PAGE_BYTES = 16 * KiB;

/** The unacknowledged messages of one priority for one peer, and the rows that they are stored in. */
export class OutboxLane {
  readonly entries = new Queue<Entry>();
  /** The number of the first entry. */
  first = 0;
  /** Entries from this number on are not on disk yet, and so must not be sent. */
  committed = 0;
  /** Entries from this number on are stored as never sent, and so must not be sent. */
  heldFrom = Number.POSITIVE_INFINITY;
  readonly #pages = new Queue<Page>();

  constructor(
    private readonly journal: Journal,
    private readonly peer: string,
    private readonly lane: number,
    private readonly ready: Emitter,
  ) {}

  /** The number that the next entry will get. */
  get end(): number {
    return this.first + this.entries.length;
  }

  /** Pages must come in order, after `first`, `committed` and `heldFrom` have been set. */
  restorePage(start: number, [run, ...messages]: PageRow): void {
    // Messages that were lost to damage use up their numbers, as if they had been withdrawn.
    if (start > this.committed) {
      const lost = Array.from({ length: start - this.end }, () => ({ run, parcel: undefined, wasSent: true }));
      this.#adopt(this.end, lost);
    }
    const entries = messages.map((bytes, index) => ({
      run,
      parcel: bytes ? unpack(bytes) : undefined,
      wasSent: start + index < this.heldFrom,
    }));
    this.#adopt(start, entries);
  }

  push(entry: Entry, size: number): void {
    const last = this.#pages.at(this.#pages.length - 1);
    const page = last && size <= last.room ? last : this.#openPage();
    this.entries.push(entry);
    page.entries.push(entry);
    page.end++;
    page.room -= size;
  }

  /** The entry with this number, if it is on disk, not held, and not yet acknowledged. */
  at(number: number): Entry | undefined {
    const isSendable = number >= this.first && number < this.committed && number < this.heldFrom;
    return isSendable ? this.entries.at(number - this.first) : undefined;
  }

  /** Deletes the pages that hold only numbers before `number`. */
  deleteBefore(number: number): void {
    for (let page = this.#pages.at(0); page && page.end <= number; page = this.#pages.at(0)) {
      page.row.delete(this.journal);
      this.#pages.shift();
    }
  }

  /** Offers each entry to `change`, and stores its page again if that returns true. */
  update(change: (entry: Entry) => boolean): void {
    for (const page of this.#pages) {
      const acknowledged = Math.max(0, page.entries.length - (page.end - this.first));
      for (const entry of page.entries.slice(acknowledged)) if (change(entry)) this.#save(page);
    }
  }

  #adopt(start: number, entries: Entry[]): void {
    this.committed = start + entries.length;
    this.#pages.push({ row: this.#rowAt(start), entries, end: this.committed, room: 0 });
    for (const entry of entries.slice(Math.max(0, this.first - start))) this.entries.push(entry);
  }

  #openPage(): Page {
    const page = { row: this.#rowAt(this.end), entries: [], end: this.end, room: PAGE_BYTES };
    this.#pages.push(page);
    this.#save(page);
    this.journal.afterCommit(() => {
      this.committed = page.end;
      this.ready.emit();
    });
    return page;
  }

  #rowAt(start: number): StoredValue<PageRow> {
    return PAGES.at(subkey(`${this.peer}/${this.lane}`, start));
  }

  #save(page: Page): void {
    page.row.putLazy(this.journal, () => {
      page.room = 0;
      return [(page.entries[0] as Entry).run, ...page.entries.map(({ parcel }) => parcel?.bytes ?? null)];
    });
  }
}
