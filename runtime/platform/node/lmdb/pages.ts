import { fstatSync, readSync } from 'node:fs';

/* LMDB's file, by the layout in the mdb.c of the lmdb package. The size of most fields is the machine's word. */

const MAGIC = 0xbeefc0de;
const VERSION = 2;
const WORD = ['arm', 'ia32', 'mipsel'].includes(process.arch) ? 4 : 8;
const PAGE_HEADER = 2 * WORD + 8;
const NODE_HEADER = 8;
const TREE_BYTES = 8 + 5 * WORD;
const PAGE_SIZES = [4096, 8192, 16_384, 32_768, 65_536];
const PAGE_KINDS = { branch: 1, leaf: 2, overflow: 4, meta: 8 };
const HAS_OWN_PAGES = 1;
/** Of the tree of free pages: integer keys, in a file that has no folder of its own. */
const FREE_TREE_FLAGS = 0x4008;
const LARGEST_MAP = 2 ** 40;

export interface Tree {
  /** Undefined if it is empty. */
  readonly root: number | undefined;
  readonly depth: number;
  readonly rows: number;
}

/** One of the two first pages, which commits take turns to write. */
export interface Meta {
  readonly isSound: boolean;
  readonly commit: number;
  readonly lastPage: number;
  readonly free: Tree;
  readonly main: Tree;
}

export interface PageNode {
  readonly key: Buffer;
  /** In a branch. */
  readonly child: number;
  /** In a leaf: the value, or where its own pages are. */
  readonly value: Buffer | { readonly page: number; readonly pages: number; readonly length: number };
}

export interface Page {
  readonly number: number;
  readonly commit: number;
  readonly isBranch: boolean;
  /** Whether the header and the nodes agree. If not, there may have been more nodes. */
  readonly isSound: boolean;
  /** Undefined where one cannot be read. */
  readonly nodes: readonly (PageNode | undefined)[];
}

export const wordsIn = (bytes: Buffer): number[] =>
  Array.from({ length: Math.floor(bytes.length / WORD) }, (_, index) => wordAt(bytes, index * WORD));

const wordAt = (bytes: Buffer, offset: number): number =>
  WORD === 4 ? bytes.readInt32LE(offset) : bytes.readUInt32LE(offset) + bytes.readInt32LE(offset + 4) * 2 ** 32;

/** Reads pages without LMDB, which trusts its file and so crashes on a wrong pointer. */
export class LmdbPages {
  readonly fileBytes: number;
  readonly pageSize: number;

  constructor(private readonly file: number) {
    this.fileBytes = fstatSync(file).size;
    const isMetaAt = (position: number): boolean => this.#read(position + PAGE_HEADER, 4).readUInt32LE() === MAGIC;
    this.pageSize = PAGE_SIZES.find(isMetaAt) ?? this.#statedPageSize();
  }

  get count(): number {
    return Math.floor(this.fileBytes / this.pageSize);
  }

  /** Undefined if no trace of it is left. */
  meta(number: 0 | 1): Meta | undefined {
    const page = this.#read(number * this.pageSize, this.pageSize);
    const meta = page.subarray(PAGE_HEADER);
    const free = meta.subarray(8 + 2 * WORD);
    const main = free.subarray(TREE_BYTES);
    const rest = main.subarray(TREE_BYTES);
    const marks = [meta.readUInt32LE(0) === MAGIC, free.readUInt32LE(0) === this.pageSize];
    if (!marks.includes(true)) return undefined;
    const [mapBytes, lastPage, commit] = [wordAt(meta, 8 + WORD), wordAt(rest, 0), wordAt(rest, WORD)];
    const checks = [
      ...marks,
      page.readUInt16LE(PAGE_HEADER - 6) === PAGE_KINDS.meta,
      meta.readUInt16LE(4) === VERSION && wordAt(meta, 8) === 0,
      free.readUInt16LE(4) === FREE_TREE_FLAGS && main.readUInt16LE(4) === 0,
      commit >= 0 && lastPage > 0 && lastPage * this.pageSize < mapBytes && mapBytes <= LARGEST_MAP,
    ];
    return { isSound: !checks.includes(false), commit, lastPage, free: treeIn(free), main: treeIn(main) };
  }

  /** A branch or a leaf, if that is what lies there. */
  page(number: number): Page | undefined {
    if (number < 2 || number >= this.count) return undefined;
    const bytes = this.#read(number * this.pageSize, this.pageSize);
    const kind = bytes.readUInt16LE(PAGE_HEADER - 6);
    const marks = [wordAt(bytes, 0) === number, kind === PAGE_KINDS.branch || kind === PAGE_KINDS.leaf];
    if (!marks.includes(true)) return undefined;
    const isBranch = kind === PAGE_KINDS.branch;
    const body = bytes.subarray(PAGE_HEADER);
    const [lower, upper] = [bytes.readUInt16LE(PAGE_HEADER - 4), bytes.readUInt16LE(PAGE_HEADER - 2)];
    const nodes: (PageNode | undefined)[] = [];
    let filled = 0;
    for (let pointer = 0; pointer < Math.min(lower, upper, body.length - 1); pointer += 2) {
      const start = body.readUInt16LE(pointer);
      const [node, size = 0] = nodeAt(body, start, isBranch) ?? [];
      nodes.push(node);
      filled += start < upper ? 0 : size + (size % 2);
    }
    const isSound = !marks.includes(false) && lower === 2 * nodes.length && filled === body.length - upper;
    return { number, commit: wordAt(bytes, WORD), isBranch, isSound, nodes };
  }

  /** A value that has pages of its own, and whether their header agrees with the node that points to them. */
  overflow({ page, pages, length }: Exclude<PageNode['value'], Buffer>): [value: Buffer, isSound: boolean] | undefined {
    const size = PAGE_HEADER + length;
    if (page < 2 || page * this.pageSize + size > this.fileBytes) return undefined;
    const bytes = this.#read(page * this.pageSize, size);
    const isOverflow = wordAt(bytes, 0) === page && bytes.readUInt16LE(PAGE_HEADER - 6) === PAGE_KINDS.overflow;
    const isSound = isOverflow && bytes.readUInt32LE(PAGE_HEADER - 4) === pages && size <= pages * this.pageSize;
    return [bytes.subarray(PAGE_HEADER), isSound];
  }

  #statedPageSize(): number {
    const stated = this.#read(PAGE_HEADER + 8 + 2 * WORD, 4).readUInt32LE();
    return PAGE_SIZES.includes(stated) ? stated : 4096;
  }

  /** Zeros past the end, and for a sector that the disk cannot read. */
  #read(position: number, length: number): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    try {
      return bytes.fill(0, readSync(this.file, bytes, 0, length, position));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EIO') throw error;
      return bytes.fill(0);
    }
  }
}

function treeIn(bytes: Buffer): Tree {
  const root = wordAt(bytes, TREE_BYTES - WORD);
  return { root: root === -1 ? undefined : root, depth: bytes.readUInt16LE(6), rows: wordAt(bytes, 8 + 3 * WORD) };
}

function nodeAt(body: Buffer, start: number, isBranch: boolean): [node: PageNode, size: number] | undefined {
  const keyStart = start + NODE_HEADER;
  if (keyStart > body.length) return undefined;
  const [length, flags] = [body.readUInt32LE(start), body.readUInt16LE(start + 4)];
  const keyEnd = keyStart + body.readUInt16LE(start + 6);
  const hasOwnPages = !isBranch && flags === HAS_OWN_PAGES;
  const end = keyEnd + (isBranch ? 0 : hasOwnPages ? 3 * WORD : length);
  if (end > body.length || (flags !== 0 && !hasOwnPages)) return undefined;
  const value = hasOwnPages
    ? { page: wordAt(body, keyEnd), pages: wordAt(body, keyEnd + 2 * WORD), length }
    : body.subarray(keyEnd, end);
  return [{ key: body.subarray(keyStart, keyEnd), child: length, value }, end - start];
}
