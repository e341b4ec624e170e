import type { Row, Store } from './store.ts';

const PAGE_ROWS = 4096;

/** What tables read from: a journal, a `ReadAhead`, or a store that has no journal. */
export interface Reader {
  get(key: string): Promise<Uint8Array | undefined>;
  /** The committed rows whose keys start with `prefix` and come after `prefix + after`, in order. */
  pages(prefix: string, after: string): AsyncIterable<readonly Row[]>;
}

export const readerOf = (store: Pick<Store, 'get' | 'range'>, partition: string): Reader => ({
  get: (key) => store.get(partition, key),
  async *pages(prefix, after) {
    for (let last = prefix + after; ; ) {
      const rows = await store.range(partition, prefix, last, PAGE_ROWS);
      yield rows;
      if (rows.length < PAGE_ROWS) return;
      last = (rows.at(-1) as Row)[0];
    }
  },
});
