import { closeSync, openSync } from 'node:fs';
import { LmdbPages, type Meta, type Page, type PageNode, type Tree, wordsIn } from './pages.ts';

/** A row as it lies in the file. Undefined stands for a place where rows may be missing. */
export type FoundRow = readonly [key: Buffer, value: Buffer | undefined] | undefined;

/** What is kept of a leaf while the rest of the tree is read. Undefined stands for a page that cannot be read. */
type Leaf = Readonly<Record<'number' | 'commit' | 'rows', number> & Record<'first' | 'last', string>> | undefined;

/** One reading of a tree. */
class Walk {
  isSound = true;
  reachesPastEnd = false;
  readonly pages = new Set<number>();
  readonly leaves: Leaf[] = [];
}

function leafOf({ number, commit, nodes }: Page): Leaf {
  const [first = '', last = ''] = [nodes[0], nodes.at(-1)].map((node) => node?.key.toString('latin1'));
  return { number, commit, rows: nodes.length, first, last };
}

const isBefore = (a: Leaf, b: Leaf): boolean => !a || !b || a.last < b.first;
const areDisjoint = (leaves: readonly Leaf[]): boolean =>
  leaves.every((leaf, index) => isBefore(leaves[index - 1], leaf));
const total = (leaves: readonly Leaf[], field: 'rows' | 'commit'): number =>
  leaves.reduce((sum, leaf) => sum + (leaf?.[field] ?? 0), 0);

export function withLmdbFile<T>(path: string, work: (file: LmdbFile) => T): T {
  const file = openSync(path, 'r');
  try {
    return work(new LmdbFile(new LmdbPages(file)));
  } finally {
    closeSync(file);
  }
}

/** Checks an LMDB file before LMDB may touch it, and finds what is left of a damaged one. */
export class LmdbFile {
  /** Whether LMDB can open it, so long as it reads no row. */
  readonly isHeaderSound: boolean;
  /** If not, the latest commit may be lost. */
  readonly hasBothMetas: boolean;
  readonly #meta: Meta | undefined;

  constructor(private readonly pages: LmdbPages) {
    const metas = [pages.meta(0), pages.meta(1)].filter((meta) => meta !== undefined);
    this.hasBothMetas = metas.length === 2;
    this.isHeaderSound = this.hasBothMetas && pages.count >= 2 && metas.every(({ isSound }) => isSound);
    [this.#meta] = metas.toSorted((a, b) => this.#commitOf(b) - this.#commitOf(a));
  }

  /** How many rows it should hold, if that is known. */
  get rowCount(): number | undefined {
    return this.#meta?.main.rows;
  }

  /** A sound file may end before its last page: one that was freed in the commit that took it is never written. */
  get isCutShort(): boolean {
    const meta = this.#meta;
    if (this.pages.count < 2) return true;
    if (!meta?.isSound || this.pages.count > meta.lastPage) return false;
    return [meta.free, meta.main].some((tree) => this.#walk(tree).reachesPastEnd);
  }

  /** Whether all pages are as LMDB left them, and `isIntact` holds for every row. */
  isSound(isIntact: (key: Buffer, value: Buffer) => boolean): boolean {
    const meta = this.#meta;
    if (!meta || !this.isHeaderSound) return false;
    const commits = [0, 1].map((number) => this.pages.meta(number as 0 | 1)?.commit) as [number, number];
    if (Math.max(...commits) !== this.#commitOf(meta)) return false;
    const free = this.#freePages(meta);
    const main = this.#walk(meta.main, isIntact);
    return main.isSound && free !== undefined && ![...main.pages].some((page) => free.has(page));
  }

  /** All that can be read of the latest commit, in the order of the keys. */
  *salvage(): Generator<FoundRow> {
    for (const leaf of this.#meta ? this.#liveLeaves(this.#meta) : [undefined]) {
      const page = leaf && this.pages.page(leaf.number);
      for (const node of page?.nodes ?? []) yield node && [node.key, this.#valueOf(node)?.[0]];
      if (!page?.isSound) yield undefined;
    }
  }

  /** The meta page and both its roots hold the commit's number, so the median survives damage to one. */
  #commitOf({ commit, free, main }: Meta): number {
    const roots = [free, main].map(({ root = 0 }) => this.pages.page(root)?.commit ?? commit);
    return [commit, ...roots].sort((a, b) => a - b)[1] as number;
  }

  /**
   * Leaves are found in two ways: from the root, or as the pages that are not free. A wrong pointer spoils only one.
   * Free pages hold old rows, which must not come back, so a way is trusted only if its leaves hold the right number of rows and do not overlap.
   */
  #liveLeaves(meta: Meta): Leaf[] {
    const { leaves, pages } = this.#walk(meta.main);
    const free = this.#freePages(meta);
    if (!free) return leaves;
    const sure = leaves.map((leaf) => (leaf && !free.has(leaf.number) ? leaf : undefined));
    const unclaimed: Leaf[] = [];
    for (let number = 2; number < Math.min(meta.lastPage + 1, this.pages.count); number++) {
      const page = pages.has(number) || free.has(number) ? undefined : this.pages.page(number);
      if (page?.isSound && !page.isBranch) unclaimed.push(leafOf(page));
    }
    const unfree = [...sure.filter(Boolean), ...unclaimed].sort((a, b) => (isBefore(a, b) ? -1 : 1));
    const whole = [leaves, unfree].filter((found) => total(found, 'rows') === meta.main.rows && areDisjoint(found));
    return whole.sort((a, b) => total(b, 'commit') - total(a, 'commit'))[0] ?? sure;
  }

  /** Includes the pages that hold the list. Undefined if the list is damaged. */
  #freePages({ free, lastPage }: Meta): Set<number> | undefined {
    const listed = new Set<number>();
    const { isSound, pages } = this.#walk(free, (_, value) => {
      const [count = -1, ...entries] = wordsIn(value);
      if (count < 0 || count > entries.length) return false;
      for (let index = 0; index < count; index++) {
        // A negative entry is the length of a run, whose first page follows. A zero is a place that is not in use.
        const entry = entries[index] as number;
        const [first = 0, length] = entry < 0 ? [entries[++index], -entry] : [entry, 1];
        if (first === 0) continue;
        if (first < 2 || first + length - 1 > Math.min(lastPage, 2 * this.pages.count + 1024)) return false;
        for (let page = first; page < first + length; page++) {
          if (listed.has(page)) return false;
          listed.add(page);
        }
      }
      return true;
    });
    return isSound && ![...pages].some((page) => listed.has(page)) ? new Set([...listed, ...pages]) : undefined;
  }

  #walk(tree: Tree, isIntact: (key: Buffer, value: Buffer) => boolean = () => true): Walk {
    const meta = this.#meta as Meta;
    const walk = new Walk();
    // The keys of the tree of free pages are numbers, whose low byte comes first.
    const compare = tree === meta.main ? Buffer.compare : compareNumbers;
    let floor: { key: Buffer; isTaken: boolean } | undefined;
    const check = (holds: unknown): void => {
      walk.isSound &&= Boolean(holds);
    };
    const pass = (key: Buffer, isTaken: boolean): void => {
      check(!floor || compare(key, floor.key) >= Number(floor.isTaken));
      floor = { key, isTaken };
    };
    const claim = (first: number, count: number): void => {
      const last = first + count - 1;
      walk.reachesPastEnd ||= last >= this.pages.count && last <= meta.lastPage;
      check(first >= 2 && last <= meta.lastPage);
      for (let page = Math.max(0, first); page <= Math.min(last, this.pages.count); page++) {
        check(!walk.pages.has(page));
        walk.pages.add(page);
      }
    };
    const visitRow = (node: PageNode): void => {
      const [value, isSound] = this.#valueOf(node) ?? [];
      if (!Buffer.isBuffer(node.value)) claim(node.value.page, isSound || !value ? node.value.pages : 1);
      pass(node.key, true);
      check(value && isSound && isIntact(node.key, value));
    };
    const visit = (number: number, depth: number): void => {
      const page = walk.pages.has(number) ? undefined : this.pages.page(number);
      claim(number, 1);
      check(page?.isSound && page.commit <= meta.commit && page.isBranch === depth < tree.depth);
      if (!page?.isBranch) walk.leaves.push(page && leafOf(page));
      for (const [index, node] of page?.nodes.entries() ?? []) {
        if (!page?.isBranch) node && visitRow(node);
        else if (!node) walk.leaves.push(undefined);
        else {
          if (index > 0) pass(node.key, false);
          visit(node.child, depth + 1);
        }
      }
      if (page?.isBranch && !page.isSound) walk.leaves.push(undefined);
    };
    if (tree.root !== undefined) visit(tree.root, 1);
    check(total(walk.leaves, 'rows') === tree.rows);
    return walk;
  }

  #valueOf({ value }: PageNode): [value: Buffer, isSound: boolean] | undefined {
    return Buffer.isBuffer(value) ? [value, true] : this.pages.overflow(value);
  }
}

const compareNumbers = (a: Buffer, b: Buffer): number => Math.sign((wordsIn(a)[0] ?? 0) - (wordsIn(b)[0] ?? 0));
