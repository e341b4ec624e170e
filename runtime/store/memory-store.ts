import { MidgeError } from '../base/errors.ts';
import type { Row, Store, Write } from './store.ts';

/** A store that lasts as long as the object does: for runs that keep nothing, and for simulations. */
export class MemoryStore implements Store {
  readonly #partitions = new Map<string, { epoch: number; rows: Map<string, Uint8Array> }>();

  async claim(partition: string): Promise<number> {
    const claimed = this.#partitions.get(partition) ?? { epoch: 0, rows: new Map() };
    this.#partitions.set(partition, claimed);
    return ++claimed.epoch;
  }

  async get(partition: string, key: string): Promise<Uint8Array | undefined> {
    return this.#partitions.get(partition)?.rows.get(key);
  }

  async range(partition: string, prefix: string, after: string, limit: number): Promise<Row[]> {
    const rows = [...(this.#partitions.get(partition)?.rows ?? [])];
    return rows
      .filter(([key]) => key.startsWith(prefix) && key > after)
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .slice(0, limit);
  }

  async commit(partition: string, epoch: number, writes: readonly Write[]): Promise<void> {
    const claimed = this.#partitions.get(partition);
    if (claimed?.epoch !== epoch) throw staleEpoch();
    for (const [key, value] of writes) {
      if (value) claimed.rows.set(key, new Uint8Array(value));
      else claimed.rows.delete(key);
    }
  }

  async close(): Promise<void> {}
}

export const staleEpoch = (): MidgeError => new MidgeError('conflict', 'another process has taken over this data.');
