import { Emitter } from '../../../base/emitter.ts';
import { MidgeError, messageOf } from '../../../base/errors.ts';
import { describeLosses, isVital } from '../../../store/damage.ts';
import { staleEpoch } from '../../../store/memory-store.ts';
import { type CopyableStore, PAST_ALL_KEYS, type Row, type Write } from '../../../store/store.ts';
import { unseal } from './checksums.ts';
import { openFolder } from './folder.ts';
import { copyKeyOf, keyOf, type Rows, writeRow } from './rows.ts';
import { keepSpareRows, SPARE } from './spare-rows.ts';

export { STORE_FILE } from './folder.ts';

/** The embedded store: one LMDB file in a data folder that no other process may be using. */
export class LmdbStore implements CopyableStore {
  readonly damaged = new Emitter<[key: string]>();
  /** Undefined after a failure that LMDB cannot recover from, until the next use opens it again. */
  #open: Rows | undefined;
  #isClosed = false;
  readonly #epochs = new Map<string, number>();
  /** True at the start, since the spare may be damaged, or out of date after a power cut. */
  #isSpareDue = true;

  constructor(private readonly folder: string) {
    try {
      this.#open = openFolder(folder);
    } catch (error) {
      if (error instanceof MidgeError) throw error;
      throw new MidgeError('storage', `cannot open the data in ${folder}: ${messageOf(error)}.`);
    }
  }

  /** This process has the folder to itself, so epochs need not be stored. */
  async claim(partition: string): Promise<number> {
    const epoch = (this.#epochs.get(partition) ?? 0) + 1;
    this.#epochs.set(partition, epoch);
    return epoch;
  }

  async get(partition: string, key: string): Promise<Uint8Array | undefined> {
    const place = keyOf(partition, key);
    const sealed = this.#rows.getBinary(place);
    return sealed && this.#checked(partition, place, sealed)[1];
  }

  async range(partition: string, prefix: string, after: string, limit: number): Promise<Row[]> {
    const start = keyOf(partition, after < prefix ? prefix : `${after}\0`);
    const rows = this.#rows.getRange({ start, end: keyOf(partition, prefix + PAST_ALL_KEYS), limit });
    return [...rows].map(({ key, value }) => this.#checked(partition, key, value));
  }

  /** A range keeps to the transaction that it began in. */
  async *snapshot(partition: string): AsyncGenerator<Row> {
    const rows = this.#rows.getRange({ start: keyOf(partition, ''), end: keyOf(partition, PAST_ALL_KEYS) });
    for (const { key, value } of rows) yield this.#checked(partition, key, value);
  }

  async commit(partition: string, epoch: number, writes: readonly Write[]): Promise<void> {
    if (this.#epochs.get(partition) !== epoch) throw staleEpoch();
    const rows = this.#rows;
    try {
      await rows.batch(() => {
        for (const write of writes) writeRow(rows, partition, write);
      });
    } catch (error) {
      // lmdb puts the real cause in a second rejected promise.
      const cause = await (error as { commitError?: Promise<never> }).commitError?.catch((reason) => reason);
      if (hasPanicked(rows)) await this.#shut();
      throw cause ?? error;
    }
    if (partition !== SPARE.partition) return;
    this.#isSpareDue ||= writes.some(([key]) => SPARE.keys.includes(key));
    // The commit has succeeded whatever becomes of the spare, which stays due until it is written.
    if (this.#isSpareDue) await this.#keepSpare().catch(() => undefined);
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.#shut();
  }

  get #rows(): Rows {
    if (this.#isClosed) throw new MidgeError('storage', `the data in ${this.folder} has been closed.`);
    this.#open ??= openFolder(this.folder);
    return this.#open;
  }

  async #shut(): Promise<void> {
    const rows = this.#open;
    this.#open = undefined;
    await rows?.close();
  }

  async #keepSpare(): Promise<void> {
    const values = await Promise.all(SPARE.keys.map((key) => this.get(SPARE.partition, key)));
    const rows = SPARE.keys.flatMap((key, index): Row[] => (values[index] ? [[key, values[index]]] : []));
    keepSpareRows(this.folder, rows);
    this.#isSpareDue = false;
  }

  #checked(partition: string, place: Buffer, sealed: Uint8Array): Row {
    const key = place.toString('latin1', partition.length + 1);
    return [key, unseal(place, sealed) ?? this.#copyOfDamaged(partition, key)];
  }

  #copyOfDamaged(partition: string, key: string): Uint8Array {
    this.damaged.emit(key);
    const place = copyKeyOf(partition, key);
    const sealed = isVital(key) ? this.#rows.getBinary(place) : undefined;
    const copy = sealed && unseal(place, sealed);
    if (copy) return copy;
    throw new MidgeError('storage', `stored data is damaged: ${describeLosses([key])}. The next start sets it aside.`);
  }
}

/** After a meta page could not be written, LMDB begins no transaction. Trying a write then leaves a lock held for ever. */
function hasPanicked(rows: Rows): boolean {
  try {
    rows.resetReadTxn();
    rows.useReadTransaction().done();
    return false;
  } catch {
    return true;
  }
}
