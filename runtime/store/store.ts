import type { Emitter } from '../base/emitter.ts';

export type Row = readonly [key: string, value: Uint8Array];
/** A value of `undefined` deletes the key. */
export type Write = readonly [key: string, value: Uint8Array | undefined];

/** Ordered keys and atomic, durable batches: all that Midge asks of LMDB, IndexedDB or PostgreSQL. */
export interface Store {
  /** Becomes the partition's only writer. Commits under any earlier epoch are rejected from then on. */
  claim(partition: string): Promise<number>;
  get(partition: string, key: string): Promise<Uint8Array | undefined>;
  /** Up to `limit` rows whose keys start with `prefix` and come after `after`, in order. Keys are ASCII. */
  range(partition: string, prefix: string, after: string, limit: number): Promise<Row[]>;
  /** Resolves once the writes are on disk. Rejects with a `conflict` if the epoch is stale. */
  commit(partition: string, epoch: number, writes: readonly Write[]): Promise<void>;
  close(): Promise<void>;
  /** A row has gone bad since the store was opened. Reading it fails, unless it is kept twice. */
  readonly damaged?: Emitter<[key: string]>;
}

/** A store that can be copied while it is being written to. */
export interface CopyableStore extends Store {
  /** Every row of a partition, as they all were at one moment. */
  snapshot(partition: string): AsyncIterable<Row>;
}

/** A number as part of a key, so that keys sort as their numbers do. */
export const sortable = (number: number): string => number.toString(36).padStart(11, '0');
export const fromSortable = (text: string): number => Number.parseInt(text, 36);

/** Sorts after every character that a key may hold. */
export const PAST_ALL_KEYS = '\x7f';
