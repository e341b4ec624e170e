import { closeSync, existsSync, fstatSync, openSync, readSync } from 'node:fs';

/*
 * LMDB maps its file, so touching a page past the end kills the process. This reads the file without LMDB, by the
 * layout in its mdb.c, where the size of most fields is the machine's word.
 */

const MAGIC = 0xbeefc0de;
const META_BYTES = 256;
const NO_PAGE = 0xffff_ffff;
const IS_BRANCH = 1;
const HAS_OWN_PAGES = 1;
const NODE_HEADER = 8;

/** Whether the file ends before some of its data. An empty one is a store whose making was interrupted. */
export function isCutShort(path: string): boolean {
  if (!existsSync(path)) return false;
  const file = openSync(path, 'r');
  try {
    return new LmdbFile(file).isCutShort();
  } finally {
    closeSync(file);
  }
}

class LmdbFile {
  readonly #word: number;
  readonly #pageHeader: number;

  constructor(private readonly file: number) {
    this.#word = this.#read(0, META_BYTES).readUInt32LE(16) === MAGIC ? 4 : 8;
    this.#pageHeader = 2 * this.#word + 8;
  }

  isCutShort(): boolean {
    const first = this.#meta(0);
    const second = this.#meta(first.pageSize);
    const { size } = fstatSync(this.file);
    if (size < META_BYTES) return size > 0;
    // LMDB itself refuses what is not its file.
    if (first.magic !== MAGIC) return false;
    const { pageSize, lastPage, roots } = second.commit > first.commit ? second : first;
    if (size >= (lastPage + 1) * pageSize) return false;
    // A sound file may be shorter too: last pages that were freed in the commit that took them are never written.
    return size < 2 * pageSize || this.#reachesPast(size, roots, pageSize);
  }

  #meta(position: number): { magic: number; pageSize: number; roots: number[]; lastPage: number; commit: number } {
    const word = this.#word;
    const meta = this.#read(position + this.#pageHeader, META_BYTES);
    const trees = 8 + 2 * word;
    const treeBytes = 8 + 5 * word;
    const treesEnd = trees + 2 * treeBytes;
    return {
      magic: meta.readUInt32LE(0),
      pageSize: meta.readUInt32LE(trees),
      roots: [treesEnd - treeBytes, treesEnd].map((end) => meta.readUInt32LE(end - word)),
      lastPage: meta.readUInt32LE(treesEnd),
      commit: meta.readUIntLE(treesEnd + word, Math.min(word, 6)),
    };
  }

  /** Walks the tree of free pages and the tree of rows. */
  #reachesPast(size: number, roots: readonly number[], pageSize: number): boolean {
    const header = this.#pageHeader;
    const pages = new Set(roots.filter((root) => root !== NO_PAGE));
    for (const number of pages) {
      if ((number + 1) * pageSize > size) return true;
      const page = this.#read(number * pageSize, pageSize);
      const isBranch = page.readUInt16LE(header - 6) & IS_BRANCH;
      for (let pointer = 0; pointer < page.readUInt16LE(header - 4); pointer += 2) {
        const node = header + page.readUInt16LE(header + pointer);
        const childOrLength = page.readUInt32LE(node);
        if (isBranch) pages.add(childOrLength);
        else if (page.readUInt16LE(node + 4) & HAS_OWN_PAGES) {
          const keyBytes = page.readUInt16LE(node + 6);
          const firstPage = page.readUInt32LE(node + NODE_HEADER + keyBytes);
          if (firstPage * pageSize + header + childOrLength > size) return true;
        }
      }
    }
    return false;
  }

  /** Zeros past the end. */
  #read(position: number, length: number): Buffer {
    const bytes = Buffer.alloc(length);
    readSync(this.file, bytes, 0, length, position);
    return bytes;
  }
}
