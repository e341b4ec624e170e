import { rmSync } from 'node:fs';
import { MiB } from '../../../base/units.ts';
import { isVital, LOSSES, type Loss, mayBeLost } from '../../../store/damage.ts';
import { PAST_ALL_KEYS, type Row } from '../../../store/store.ts';
import { isKeyIntact, unseal } from './checksums.ts';
import type { FoundRow, LmdbFile } from './file.ts';
import { isFormatMark, keyOf, openRows, parseKey, type Rows, writeRow } from './rows.ts';
import { SPARE } from './spare-rows.ts';

/** LMDB holds a transaction's pages in RAM. */
const BATCH_BYTES = 4 * MiB;

/**
 * Writes every row that is intact to a new file of the present format, with a record of what was lost.
 * @param file undefined if the old file is gone
 * @returns whether the node can go on from it, which it cannot if it has lost its identity
 */
export function rebuild(path: string, file: LmdbFile | undefined, isDamaged: boolean, spareRows: Row[]): boolean {
  rmSync(path, { force: true });
  const rows = openRows(path);
  try {
    const copier = new Copier(rows);
    const found = file?.salvage() ?? [undefined].values();
    while (rows.transactionSync(() => copier.copyBatch(found)));
    return rows.transactionSync(() => {
      for (const row of spareRows) copier.putUnlessThere(SPARE.partition, row);
      if (!isDamaged) return true;
      const hasIdentity = (partition: string): boolean => {
        const losses = copier.lossesOf(partition, file);
        writeRow(rows, partition, LOSSES.write(losses));
        return rows.doesExist(keyOf(partition, 'identity')) || !mayBeLost('identity', losses);
      };
      return copier.partitions.size > 0 && [...copier.partitions].every(hasIdentity);
    });
  } finally {
    // With no write under way, it closes at once.
    void rows.close();
    rmSync(`${path}-lock`, { force: true });
  }
}

class Copier {
  readonly partitions = new Set<string>();
  /** How many rows have an intact key. */
  #counted = 0;
  readonly #named: string[] = [];
  /** Where rows may be missing, as pairs of keys with their partitions. */
  readonly #gaps: [after: string, before: string][] = [];
  #last = '';
  #isInGap = false;

  constructor(private readonly rows: Rows) {}

  /** @returns whether there is more */
  copyBatch(found: Iterator<FoundRow>): boolean {
    for (let bytes = 0; bytes < BATCH_BYTES; ) {
      const { done, value: row } = found.next();
      if (done) {
        this.#reach(PAST_ALL_KEYS);
        return false;
      }
      bytes += row?.[1]?.length ?? 0;
      if (!row?.[1] || !this.#copy(row[0], row[1])) this.#isInGap = true;
    }
    return true;
  }

  putUnlessThere(partition: string, row: Row): void {
    this.partitions.add(partition);
    if (!this.rows.doesExist(keyOf(partition, row[0]))) writeRow(this.rows, partition, row);
  }

  lossesOf(partition: string, file: LmdbFile | undefined): Loss[] {
    const [first, end] = [`${partition}/`, `${partition}/${PAST_ALL_KEYS}`];
    const within = (key: string): string => (key < first ? first : key > end ? end : key).slice(first.length);
    const named = this.#named.filter((key) => key.startsWith(first)).map(within);
    // If every row is accounted for, the gaps held none. If some are not and no gap was seen, they could be any.
    const isCounted = this.#counted === file?.rowCount;
    const gaps = isCounted ? [] : this.#gaps.length > 0 ? this.#gaps : [['', PAST_ALL_KEYS] as const];
    const place = keyOf(partition, LOSSES.key);
    const unreported = this.rows.getBinary(place);
    return [
      ...(unreported ? LOSSES.codec.decode(unseal(place, unreported) as Buffer) : []),
      ...named.filter((key) => !this.rows.doesExist(keyOf(partition, key))),
      ...gaps.map(([after, before]) => [within(after), within(before)] as const).filter(([a, b]) => a < b),
      ...(this.#counted > 0 && !file?.hasBothMetas ? ['perhaps its very last change'] : []),
    ];
  }

  /** @returns whether it is known which row this was */
  #copy(bytes: Buffer, stored: Buffer): boolean {
    const place = parseKey(bytes);
    const value = place?.isFormatOne ? stored : unseal(bytes, stored);
    if (!place || !(value || isKeyIntact(bytes, stored))) return false;
    const { partition, key, isCopy } = place;
    this.#counted++;
    if (isFormatMark(bytes, stored)) return true;
    this.#reach(`${isCopy ? '~' : ''}${partition}/${key}`);
    if (value && (!isCopy || isVital(key))) this.putUnlessThere(partition, [key, value]);
    else if (!isCopy) this.#named.push(`${partition}/${key}`);
    return true;
  }

  #reach(key: string): void {
    if (this.#isInGap) this.#gaps.push([this.#last, key]);
    this.#isInGap = false;
    this.#last = key;
  }
}
