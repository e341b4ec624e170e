import { decodeStored, encodeStored } from '../encoding/cbor.ts';
import type { Journal } from './journal.ts';

/** A map that is held in memory and kept in the journal. A record that is changed in place must be `set` again. */
export class Table<Row extends object> {
  readonly #rows = new Map<string, Row>();

  constructor(
    private readonly journal: Journal,
    private readonly prefix: string,
  ) {}

  async restore(): Promise<void> {
    for await (const [key, bytes] of this.journal.scan(this.prefix)) this.#rows.set(key, decodeStored<Row>(bytes));
  }

  get size(): number {
    return this.#rows.size;
  }

  has(key: string): boolean {
    return this.#rows.has(key);
  }

  get(key: string): Row | undefined {
    return this.#rows.get(key);
  }

  keys(): string[] {
    return [...this.#rows.keys()];
  }

  values(): Row[] {
    return [...this.#rows.values()];
  }

  set(key: string, row: Row): void {
    this.#rows.set(key, row);
    this.journal.put(this.prefix + key, () => encodeStored(row));
  }

  delete(key: string): void {
    if (this.#rows.delete(key)) this.journal.delete(this.prefix + key);
  }
}
