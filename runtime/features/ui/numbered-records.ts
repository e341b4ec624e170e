import { decodeStored, encodeStored } from '../../encoding/cbor.ts';
import type { Journal } from '../../store/journal.ts';
import { fromSortable, sortable } from '../../store/store.ts';

/** Numbered records, all held in memory. Each change joins the journal's current commit. */
export class NumberedRecords<Item extends { readonly id: number }> {
  readonly #items = new Map<number, Item>();
  #lastId = 0;

  constructor(
    private readonly journal: Journal,
    private readonly prefix: string,
    private readonly onChange: () => void,
  ) {}

  async restore(): Promise<void> {
    for await (const [key, bytes] of this.journal.scan(this.prefix)) {
      this.#lastId = fromSortable(key);
      this.#items.set(this.#lastId, decodeStored<Item>(bytes));
    }
  }

  get nextId(): number {
    return this.#lastId + 1;
  }

  get(id: number): Item | undefined {
    return this.#items.get(id);
  }

  newestFirst(): Item[] {
    return [...this.#items.values()].sort((a, b) => b.id - a.id);
  }

  put(item: Item): void {
    this.#items.set(item.id, item);
    this.#lastId = Math.max(this.#lastId, item.id);
    this.journal.put(this.prefix + sortable(item.id), () => encodeStored(item));
    this.onChange();
  }

  /** Replaces each item for which `change` gives another. */
  update(change: (item: Item) => Item | undefined): void {
    for (const changed of [...this.#items.values()].map(change)) if (changed) this.put(changed);
  }

  delete(id: number): void {
    if (!this.#items.delete(id)) return;
    this.journal.delete(this.prefix + sortable(id));
    this.onChange();
  }
}
