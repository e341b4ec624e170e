import type { Journal } from './journal.ts';
import type { Reader } from './reader.ts';
import { fromSortable } from './store.ts';
import type { Key, StoredTable } from './table.ts';

/** A table with all of its rows in memory. A row that is changed in place must be `set` again. */
export class MemoryTable<Row, RowKey extends Key = string> {
  private readonly rows = new Map<RowKey, Row>();

  constructor(
    private readonly journal: Journal,
    private readonly table: StoredTable<Row>,
  ) {}

  async restore(reader: Reader = this.journal): Promise<this> {
    for await (const [key, row] of this.table.scan(reader)) this.rows.set(this.parseKey(key), row);
    return this;
  }

  get size(): number {
    return this.rows.size;
  }

  has(key: RowKey): boolean {
    return this.rows.has(key);
  }

  get(key: RowKey): Row | undefined {
    return this.rows.get(key);
  }

  keys(): RowKey[] {
    return [...this.rows.keys()];
  }

  values(): Row[] {
    return [...this.rows.values()];
  }

  [Symbol.iterator](): IterableIterator<[RowKey, Row]> {
    return this.rows.entries();
  }

  set(key: RowKey, row: Row): void {
    this.rows.set(key, row);
    this.table.putLazy(this.journal, key, row);
  }

  /** @returns whether there was such a row */
  delete(key: RowKey): boolean {
    const wasThere = this.rows.delete(key);
    if (wasThere) this.table.delete(this.journal, key);
    return wasThere;
  }

  protected parseKey(text: string): RowKey {
    return text as RowKey;
  }
}

export class NumberedMemoryTable<Row> extends MemoryTable<Row, number> {
  protected override parseKey(text: string): number {
    return fromSortable(text);
  }
}
