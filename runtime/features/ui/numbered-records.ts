import type { Journal } from '../../store/journal.ts';
import { NumberedMemoryTable } from '../../store/memory-table.ts';
import type { StoredTable } from '../../store/table.ts';

/** A table of records that are keyed by their own `id`, and that tells the screen of each change. */
export class NumberedRecords<Item extends { readonly id: number }> extends NumberedMemoryTable<Item> {
  /** Above every id that has been used in this run, so that a screen never takes a new record for a deleted one. */
  nextId = 1;

  constructor(
    journal: Journal,
    table: StoredTable<Item>,
    private readonly onChange: () => void,
  ) {
    super(journal, table);
  }

  override async restore(): Promise<this> {
    await super.restore();
    this.nextId = (this.keys().at(-1) ?? 0) + 1;
    return this;
  }

  newestFirst(): Item[] {
    return this.values().sort((a, b) => b.id - a.id);
  }

  put(item: Item): void {
    this.set(item.id, item);
    this.nextId = Math.max(this.nextId, item.id + 1);
    this.onChange();
  }

  override delete(id: number): boolean {
    const wasThere = super.delete(id);
    if (wasThere) this.onChange();
    return wasThere;
  }
}
