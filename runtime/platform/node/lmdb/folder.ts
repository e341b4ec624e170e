import {
  closeSync,
  existsSync,
  fsyncSync,
  lchownSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { join } from 'node:path';
import { MidgeError, messageOf } from '../../../base/errors.ts';
import { formatSize } from '../../../base/units.ts';
import type { Row } from '../../../store/store.ts';
import { unseal } from './checksums.ts';
import { type LmdbFile, withLmdbFile } from './file.ts';
import { rebuild } from './rebuild.ts';
import { isFormatMark, openRows, parseKey, type Rows } from './rows.ts';
import { readSpareRows } from './spare-rows.ts';

export const STORE_FILE = 'midge.mdb';
/** An empty store, whose lock is held while the real one is checked and perhaps replaced. */
const GUARD_FILE = 'midge.guard';
const WAYS_OUT = 'Restore it from a backup, or choose another --data folder to start afresh';

type Verdict = 'sound' | 'format-one' | 'damaged';

const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
const isOpenable = (path: string): boolean =>
  sizeOf(path) > 0 && withLmdbFile(path, ({ isHeaderSound }) => isHeaderSound);

/**
 * Opens a data folder's file for this process alone. One that is damaged, or of an earlier format, is first written
 * anew. A damaged one is kept as `midge.mdb.damaged`.
 */
export function openFolder(folder: string): Rows {
  const path = join(folder, STORE_FILE);
  const spareRows = readSpareRows(folder);
  // A short file is more likely an unfinished copy than damage. Repair it only on a device, which nobody may visit.
  if (spareRows.length === 0 && sizeOf(path) > 0 && withLmdbFile(path, ({ isCutShort }) => isCutShort))
    throw new Error(`${STORE_FILE} is cut short. ${WAYS_OUT}`);
  return guarding(folder, () => {
    // The power went between the two renames of `replace`.
    if (!existsSync(path) && existsSync(`${path}.whole`)) renameSync(`${path}.whole`, path);
    // A power cut during the first start can leave an empty file.
    if (sizeOf(path) === 0 && spareRows.length === 0) return lock(folder, STORE_FILE);
    // Lock before checking, since a running node's writes would look like damage.
    const rows = isOpenable(path) ? lock(folder, STORE_FILE) : undefined;
    const verdict = rows ? withLmdbFile(path, examine) : 'damaged';
    if (rows && verdict === 'sound') return rows;
    void rows?.close();
    replace(folder, verdict === 'damaged', spareRows);
    return lock(folder, STORE_FILE);
  });
}

/** Keeps nodes out of a folder, whatever state its store is in, and reads none of it. */
export function lockFolder(folder: string): { close(): Promise<void> } {
  return guarding(folder, () => lock(folder, isOpenable(join(folder, STORE_FILE)) ? STORE_FILE : GUARD_FILE));
}

function guarding<T>(folder: string, work: () => T): T {
  if (!isOpenable(join(folder, GUARD_FILE)) && sizeOf(join(folder, GUARD_FILE)) > 0) rmSync(join(folder, GUARD_FILE));
  const guard = lock(folder, GUARD_FILE);
  try {
    return work();
  } finally {
    void guard.close();
    giveToOwner(folder);
  }
}

function examine(file: LmdbFile): Verdict {
  let verdict: Verdict = 'sound';
  const isIntact = (key: Buffer, value: Buffer): boolean => {
    if (unseal(key, value) || isFormatMark(key, value)) return true;
    verdict = 'format-one';
    return parseKey(key)?.isFormatOne === true;
  };
  return file.isSound(isIntact) ? verdict : 'damaged';
}

function replace(folder: string, isDamaged: boolean, spareRows: Row[]): void {
  const path = join(folder, STORE_FILE);
  const [size, rebuilt] = [sizeOf(path), `${path}.rebuilt`];
  const rebuildFrom = (file?: LmdbFile): boolean => {
    try {
      return rebuild(rebuilt, file, isDamaged, spareRows);
    } catch (error) {
      const need = isDamaged ? 'is damaged, and repairing it' : 'is of an earlier format, and converting it';
      throw new Error(
        `${STORE_FILE} ${need} failed (${messageOf(error)}). That needs ${formatSize(size)} of free space`,
      );
    }
  };
  try {
    if (!(size > 0 ? withLmdbFile(path, rebuildFrom) : rebuildFrom()))
      throw new Error(`${STORE_FILE} is damaged beyond repair. ${WAYS_OUT}`);
    renameSync(rebuilt, `${path}.whole`);
  } finally {
    if (statSync(rebuilt, { throwIfNoEntry: false })?.isFile()) rmSync(rebuilt);
  }
  if (isDamaged && size > 0) renameSync(path, `${path}.damaged`);
  renameSync(`${path}.whole`, path);
  if (process.platform === 'win32') return;
  // Sync the rename, or a power cut could bring back the old file, after commits have gone to the new one.
  const names = openSync(folder, 'r');
  fsyncSync(names);
  closeSync(names);
}

/** Files that are made under sudo would otherwise be closed to the user that the node runs as. */
function giveToOwner(folder: string): void {
  const { uid, gid } = statSync(folder);
  if (process.getuid?.() !== 0 || uid === 0) return;
  for (const name of readdirSync(folder).filter((each) => each.startsWith('midge.')))
    lchownSync(join(folder, name), uid, gid);
}

/** LMDB lists its readers, and knows from file locks which are alive: a lock that `kill -9` cannot leave stale. */
function lock(folder: string, file: string): Rows {
  const rows = openRows(join(folder, file));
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
