import type { Journal } from '../../store/journal.ts';
import { NumberedMemoryTable } from '../../store/memory-table.ts';
import type { StoredTable } from '../../store/table.ts';

/** A table of records that are keyed by their own `id`, and that tells the screen of each change. */
export class NumberedRecords<Item extends { readonly id: number }> {
  readonly #items: NumberedMemoryTable<Item>;
  #lastId = 0;

  constructor(
    journal: Journal,
    table: StoredTable<Item>,
    private readonly onChange: () => void,
  ) {
    this.#items = new NumberedMemoryTable(journal, table);
  }

  async restore(): Promise<void> {
    this.#lastId = (await this.#items.restore()).keys().at(-1) ?? 0;
  }

  get nextId(): number {
    return this.#lastId + 1;
  }

  get(id: number): Item | undefined {
    return this.#items.get(id);
  }

  newestFirst(): Item[] {
    return this.#items.values().sort((a, b) => b.id - a.id);
  }

  put(item: Item): void {
    this.#items.set(item.id, item);
    this.#lastId = Math.max(this.#lastId, item.id);
    this.onChange();
  }

  /** Replaces each item for which `change` gives another. */
  update(change: (item: Item) => Item | undefined): void {
    for (const changed of this.#items.values().map(change)) if (changed) this.put(changed);
  }

  delete(id: number): void {
    if (this.#items.delete(id)) this.onChange();
  }
}
