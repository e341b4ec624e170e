import { join } from 'node:path';
import { open, type RootDatabase } from 'lmdb';
import { MidgeError, messageOf } from '../errors.ts';
import { staleEpoch } from '../store/memory-store.ts';
import type { CopyableStore, Row, Write } from '../store/store.ts';
import { isCutShort } from './lmdb-file.ts';

export const STORE_FILE = 'midge.mdb';
const CUT_SHORT = 'midge.mdb is cut short. Restore it from a backup, or choose another --data folder to start afresh';
/** Sorts after every character that a key may hold. */
const HIGHEST = '\x7f';

/** The embedded store: one LMDB file in a data folder that no other process may be using. */
export class LmdbStore implements CopyableStore {
  readonly #rows: RootDatabase<Uint8Array, Buffer>;
  readonly #epochs = new Map<string, number>();

  constructor(folder: string) {
    const options = {
      encoding: 'binary',
      keyEncoding: 'binary',
      permissionsMode: 0o600,
      // By default a commit resolves before it is on disk.
      overlappingSync: false,
      // The journal has already grouped the writes, and this would leave a promise that nobody can catch.
      eventTurnBatching: false,
    } as const;
    try {
      const path = join(folder, STORE_FILE);
      if (isCutShort(path)) throw new Error(CUT_SHORT);
      this.#rows = open(path, options);
    } catch (error) {
      throw new MidgeError('storage', `cannot open the data in ${folder}: ${messageOf(error)}.`);
    }
    const other = this.#otherProcess();
    if (other === undefined) return;
    void this.#rows.close();
    throw new MidgeError(
      'conflict',
      `${folder} is in use by process ${other}. Stop that, or choose another --data folder.`,
    );
  }

  /** This process has the folder to itself, so epochs need not be stored. */
  async claim(partition: string): Promise<number> {
    const epoch = (this.#epochs.get(partition) ?? 0) + 1;
    this.#epochs.set(partition, epoch);
    return epoch;
  }

  async get(partition: string, key: string): Promise<Uint8Array | undefined> {
    return this.#rows.getBinary(keyOf(partition, key));
  }

  async range(partition: string, prefix: string, after: string, limit: number): Promise<Row[]> {
    const start = keyOf(partition, after < prefix ? prefix : `${after}\0`);
    const rows = this.#rows.getRange({ start, end: keyOf(partition, prefix + HIGHEST), limit });
    return [...rows.map(({ key, value }): Row => [key.toString('latin1', partition.length + 1), value])];
  }

  /** A range keeps to the transaction that it began in. */
  async *snapshot(partition: string): AsyncGenerator<Row> {
    for (const { key, value } of this.#rows.getRange({ start: keyOf(partition, ''), end: keyOf(partition, HIGHEST) })) {
      yield [key.toString('latin1', partition.length + 1), value];
    }
  }

  async commit(partition: string, epoch: number, writes: readonly Write[]): Promise<void> {
    if (this.#epochs.get(partition) !== epoch) throw staleEpoch();
    const unmute = muteCommitErrors();
    try {
      await this.#rows.batch(() => {
        for (const [key, value] of writes) {
          if (value) void this.#rows.put(keyOf(partition, key), value);
          else void this.#rows.remove(keyOf(partition, key));
        }
      });
    } catch (error) {
      // lmdb puts the real cause in a second rejected promise.
      await (error as { commitError?: Promise<never> }).commitError;
      throw error;
    } finally {
      unmute();
    }
  }

  close(): Promise<void> {
    return this.#rows.close();
  }

  /** LMDB lists its readers, and knows from file locks which are alive: a lock that `kill -9` cannot leave stale. */
  #otherProcess(): number | undefined {
    this.#rows.getBinary(keyOf('', ''));
    this.#rows.readerCheck();
    const readers = [...this.#rows.readerList().matchAll(/^\s*(\d+)\s/gm)].map(([, pid]) => Number(pid));
    return readers.find((pid) => pid !== process.pid);
  }
}

let commitsUnderWay = 0;
let printError: typeof console.error;

/** lmdb prints a stack trace for each failed commit, and has no switch for that. The journal reports it, once. */
function muteCommitErrors(): () => void {
  if (commitsUnderWay++ === 0) {
    printError = console.error;
    console.error = (...values: unknown[]): void => {
      const isFromLmdb = values[0] instanceof Error && 'code' in values[0] && typeof values[0].code === 'number';
      if (!isFromLmdb) printError(...values);
    };
  }
  return () => {
    if (--commitsUnderWay === 0) console.error = printError;
  };
}

const keyOf = (partition: string, key: string): Buffer => Buffer.from(`${partition}:${key}`, 'latin1');
