import { existsSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { MidgeError } from '../errors.ts';
import { unseal } from './checksums.ts';
import { type LmdbFile, withLmdbFile } from './lmdb-file.ts';
import { rebuild } from './lmdb-rebuild.ts';
import { isFormatMark, openRows, parseKey, type Rows } from './lmdb-rows.ts';
import { readSpareRows } from './spare-rows.ts';

export const STORE_FILE = 'midge.mdb';
const WAYS_OUT = 'Restore it from a backup, or choose another --data folder to start afresh';

/**
 * Opens a data folder's file for this process alone. One that is damaged, or of an earlier format, is first written
 * anew. A damaged one is kept as `midge.mdb.damaged`.
 */
export function openFolder(folder: string): Rows {
  const path = join(folder, STORE_FILE);
  const rebuilt = `${path}.rebuilt`;
  // The power went between the two renames below.
  if (!existsSync(path) && existsSync(`${rebuilt}-whole`)) renameSync(`${rebuilt}-whole`, path);
  const spareRows = readSpareRows(folder);
  const isEmpty = !statSync(path, { throwIfNoEntry: false })?.size;
  // A power cut during the first start can leave an empty file.
  if (isEmpty && spareRows.length === 0) return lock(folder);

  const isOpenable = ({ isCutShort, isHeaderSound }: LmdbFile): boolean => {
    // More likely an unfinished copy than damage, and only a device cannot wait for somebody to come and finish it.
    if (isCutShort && spareRows.length === 0) throw new Error(`${STORE_FILE} is cut short. ${WAYS_OUT}`);
    return isHeaderSound;
  };
  // Before the check, to which another process's writes would look like damage.
  const held = !isEmpty && withLmdbFile(path, isOpenable) ? lock(folder) : undefined;
  let verdict: Verdict = 'damaged';
  try {
    if (held) verdict = withLmdbFile(path, examine);
    if (held && verdict === 'sound') return held;
    const rebuildFrom = (file?: LmdbFile): boolean =>
      rebuild({ file, isDamaged: verdict === 'damaged', spareRows }, rebuilt);
    if (!(isEmpty ? rebuildFrom() : withLmdbFile(path, rebuildFrom)))
      throw new Error(`${STORE_FILE} is damaged beyond repair. ${WAYS_OUT}`);
    renameSync(rebuilt, `${rebuilt}-whole`);
    if (verdict === 'damaged' && !isEmpty) renameSync(path, `${path}.damaged`);
    renameSync(`${rebuilt}-whole`, path);
  } finally {
    if (verdict !== 'sound') void held?.close();
    rmSync(rebuilt, { force: true });
  }
  return lock(folder);
}

type Verdict = 'sound' | 'format-one' | 'damaged';

function examine(file: LmdbFile): Verdict {
  let verdict: Verdict = 'sound';
  const isIntact = (key: Buffer, value: Buffer): boolean => {
    if (unseal(key, value) || isFormatMark(key, value)) return true;
    verdict = 'format-one';
    return parseKey(key)?.isFormatOne === true;
  };
  return file.isSound(isIntact) ? verdict : 'damaged';
}

/** LMDB lists its readers, and knows from file locks which are alive: a lock that `kill -9` cannot leave stale. */
function lock(folder: string): Rows {
  const rows = openRows(join(folder, STORE_FILE));
  rows.useReadTransaction().done();
  rows.readerCheck();
  const readers = [...rows.readerList().matchAll(/^\s*(\d+)\s/gm)].map(([, pid]) => Number(pid));
  const other = readers.find((pid) => pid !== process.pid);
  if (other === undefined) return rows;
  void rows.close();
  throw new MidgeError(
    'conflict',
    `${folder} is in use by process ${other}. Stop that, or choose another --data folder.`,
  );
}
