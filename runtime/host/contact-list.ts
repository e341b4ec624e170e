import type { Journal } from '../store/journal.ts';
import { fromSortable } from '../store/store.ts';
import type { StoredTable } from '../store/table.ts';

const REMEMBERED = 1024;

/** The latest entries, each in a numbered row of its own, so that one more costs one small write. */
export class ContactList {
  #entries: string[] = [];
  /** The number of the oldest row. */
  #first = 0;

  static of(entries: readonly string[]): ContactList {
    const list = new ContactList();
    list.#entries = [...entries];
    return list;
  }

  /** Each once, oldest first. */
  latest(count: number): string[] {
    return [...new Set(this.#entries.toReversed())].slice(0, count).reverse();
  }

  /** Stores a list that was made by `of`. */
  save(rows: StoredTable<string>, journal: Journal): void {
    for (const [index, entry] of this.#entries.entries()) rows.put(journal, index, entry);
  }

  has(entry: string): boolean {
    return this.#entries.lastIndexOf(entry) >= 0;
  }

  hasStartingWith(prefix: string): boolean {
    return this.#entries.findLastIndex((entry) => entry.startsWith(prefix)) >= 0;
  }

  /** Rows must come in order. */
  restore(number: string, entry: string): void {
    if (this.#entries.length === 0) this.#first = fromSortable(number);
    this.#append(entry);
  }

  /** Whether it is in the newer half. Such an entry is not added again, which saves a write for each message. */
  isFresh(entry: string): boolean {
    const index = this.#entries.lastIndexOf(entry);
    return index >= 0 && this.#entries.length - index <= REMEMBERED / 2;
  }

  add(entry: string, rows: StoredTable<string>, journal: Journal): void {
    rows.put(journal, this.#first + this.#entries.length, entry);
    this.#append(entry);
    if (this.#entries.length > REMEMBERED) this.#dropOldest(rows, journal);
  }

  erase(rows: StoredTable<string>, journal: Journal): void {
    while (this.#entries.length > 0) this.#dropOldest(rows, journal);
  }

  /** Most lists hold one entry for good, and a first `push` would make room for 17. */
  #append(entry: string): void {
    if (this.#entries.length === 0) this.#entries = [entry];
    else this.#entries.push(entry);
  }

  #dropOldest(rows: StoredTable<string>, journal: Journal): void {
    this.#entries.shift();
    rows.delete(journal, this.#first++);
  }
}
