import { strictUtf8, utf8 } from '../encoding/bytes.ts';
import type { Journal } from '../store/journal.ts';
import { fromSortable, sortable } from '../store/store.ts';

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
  save(prefix: string, journal: Journal): void {
    for (const [index, entry] of this.#entries.entries()) journal.put(prefix + sortable(index), utf8(entry));
  }

  has(entry: string): boolean {
    return this.#entries.lastIndexOf(entry) >= 0;
  }

  hasStartingWith(prefix: string): boolean {
    return this.#entries.findLastIndex((entry) => entry.startsWith(prefix)) >= 0;
  }

  /** Rows must come in order. */
  restore(number: string, bytes: Uint8Array): void {
    if (this.#entries.length === 0) this.#first = fromSortable(number);
    this.#append(strictUtf8.decode(bytes));
  }

  /** A regular is added again only when it nears the end, which saves a write on every message. */
  isFresh(entry: string): boolean {
    const index = this.#entries.lastIndexOf(entry);
    return index >= 0 && this.#entries.length - index <= REMEMBERED / 2;
  }

  add(entry: string, prefix: string, journal: Journal): void {
    journal.put(prefix + sortable(this.#first + this.#entries.length), utf8(entry));
    this.#append(entry);
    if (this.#entries.length > REMEMBERED) this.#dropOldest(prefix, journal);
  }

  erase(prefix: string, journal: Journal): void {
    while (this.#entries.length > 0) this.#dropOldest(prefix, journal);
  }

  /** Most lists hold one entry for good, and a first `push` would make room for 17. */
  #append(entry: string): void {
    if (this.#entries.length === 0) this.#entries = [entry];
    else this.#entries.push(entry);
  }

  #dropOldest(prefix: string, journal: Journal): void {
    this.#entries.shift();
    journal.delete(prefix + sortable(this.#first++));
  }
}
