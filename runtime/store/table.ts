import { CBOR, type Codec } from './codec.ts';
import type { Journal, Writer } from './journal.ts';
import type { Reader } from './reader.ts';
import { fromSortable, type Row as RawRow, sortable } from './store.ts';

/** A row's key within its table: ASCII text, or a whole number, which is stored so that it sorts as one. */
export type Key = string | number;

/**
 * The store must honour these even in a process that never loads the table's code, such as a restore or a repair.
 * So it reads them from `catalogue.json`, which `npm test -- store-catalogue -u` writes from the definitions.
 */
export interface Safeguards {
  /** For small rows whose loss would be mistaken for a fact, such as a counter that would start again. */
  readonly keptTwice?: true;
  /** Names a lost row to an operator. `{owner}` stands for the first part of its key. */
  readonly lostRow?: string;
  /** A device needs this value to reach its gateway, so it is also kept outside the store. */
  readonly spare?: true;
}

type Options<Row, Safeguard extends keyof Safeguards> = Pick<Safeguards, Safeguard> & { readonly codec?: Codec<Row> };

/** The rows `NAME/KEY`. */
export const defineTable = <Row>(name: string, options?: Options<Row, 'keptTwice' | 'lostRow'>): StoredTable<Row> =>
  new StoredTable(`${name}/`, options?.codec ?? CBOR);

/** The single row `NAME`, which is always kept twice. */
export const defineValue = <Row>(name: string, options?: Options<Row, 'spare'>): StoredValue<Row> =>
  new StoredValue(name, options?.codec ?? CBOR);

const textOf = (key: Key): string => (typeof key === 'number' ? sortable(key) : key);

/** The key of one of an owner's rows. */
export const subkey = (owner: Key, key: Key): string => `${textOf(owner)}/${textOf(key)}`;

/** Typed rows under one prefix. It holds no state: reads go to the store, and writes join the current commit. */
export class StoredTable<Row> {
  constructor(
    readonly prefix: string,
    readonly codec: Codec<Row>,
  ) {}

  /** The rows `OWNER/KEY`, as a table of their own. */
  under(owner: Key): StoredTable<Row> {
    return new StoredTable(`${this.keyOf(owner)}/`, this.codec);
  }

  /** One row, as a value of its own. */
  at(key: Key): StoredValue<Row> {
    return new StoredValue(this.keyOf(key), this.codec);
  }

  /** The whole key, as a loss or a backup names it. */
  keyOf(key: Key): string {
    return this.prefix + textOf(key);
  }

  async get(reader: Pick<Reader, 'get'>, key: Key): Promise<Row | undefined> {
    const bytes = await reader.get(this.keyOf(key));
    return bytes && this.codec.decode(bytes);
  }

  put(journal: Writer, key: Key, row: Row): void {
    journal.put(this.keyOf(key), this.codec.encode(row));
  }

  /** Encodes the row only when the commit begins, with whatever has changed in it by then. */
  putLazy(journal: Writer, key: Key, row: Row | (() => Row)): void {
    journal.put(this.keyOf(key), lazily(this.codec, row));
  }

  delete(journal: Writer, key: Key): void {
    journal.delete(this.keyOf(key));
  }

  /** Deletes a row that is only ever put once. If that has not been committed yet, neither reaches the disk. */
  retract(journal: Journal, key: Key): void {
    journal.retract(this.keyOf(key));
  }

  /** The committed rows, in the order of their keys. */
  scan(reader: Reader, after: Key = ''): AsyncGenerator<[key: string, row: Row]> {
    return this.#scan(reader, after, (key, row) => [key, row]);
  }

  scanNumbered(reader: Reader, after?: number): AsyncGenerator<[number: number, row: Row]> {
    return this.#scan(reader, after ?? '', (key, row) => [fromSortable(key), row]);
  }

  /** Splits each key at its first slash. */
  scanByOwner(reader: Reader): AsyncGenerator<[owner: string, key: string, row: Row]> {
    return this.#scan(reader, '', (key, row) => {
      const slash = key.indexOf('/');
      return slash < 0 ? [key, '', row] : [key.slice(0, slash), key.slice(slash + 1), row];
    });
  }

  /** Deletes the committed rows, waiting for the disk whenever `mostPending` writes have built up. */
  async clear(journal: Journal, mostPending = Number.POSITIVE_INFINITY): Promise<void> {
    for await (const page of journal.pages(this.prefix, '')) {
      for (const [key] of page) journal.delete(key);
      if (journal.backlog >= mostPending) await journal.settled();
    }
  }

  async *#scan<Entry>(reader: Reader, after: Key, entryOf: (key: string, row: Row) => Entry): AsyncGenerator<Entry> {
    for await (const page of reader.pages(this.prefix, textOf(after)))
      for (const [key, bytes] of page) yield entryOf(key.slice(this.prefix.length), this.codec.decode(bytes));
  }
}

/** One typed row. Like a table, it holds no state. */
export class StoredValue<Row> {
  constructor(
    readonly key: string,
    readonly codec: Codec<Row>,
  ) {}

  async get(reader: Pick<Reader, 'get'>): Promise<Row | undefined> {
    const bytes = await reader.get(this.key);
    return bytes && this.codec.decode(bytes);
  }

  put(journal: Writer, row: Row): void {
    journal.put(this.key, this.codec.encode(row));
  }

  /** Encodes the row only when the commit begins, with whatever has changed in it by then. */
  putLazy(journal: Writer, row: Row | (() => Row)): void {
    journal.put(this.key, lazily(this.codec, row));
  }

  /** A `putLazy` that allocates nothing when it is called, for a row that changes with every message. */
  saver(journal: Writer, read: () => Row): () => void {
    const { key, codec } = this;
    const encode = (): Uint8Array => codec.encode(read());
    return () => journal.put(key, encode);
  }

  delete(journal: Writer): void {
    journal.delete(this.key);
  }

  /** For a commit to a store that has no journal. */
  write(row: Row): RawRow {
    return [this.key, this.codec.encode(row)];
  }
}

const lazily =
  <Row>(codec: Codec<Row>, row: Row | (() => Row)) =>
  (): Uint8Array =>
    codec.encode(typeof row === 'function' ? (row as () => Row)() : row);
