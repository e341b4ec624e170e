import type { Span } from './arena.ts';
import { HEAP_START, STATICS_END, STATICS_START } from './layout.ts';

/** The allocator keeps the head of its top chunk just past the top. */
const TOP_HEADER = 8;
const LONGEST_RUN = 255;
/** Leaving out a shorter gap saves less than the extra copy costs. */
const SHORTEST_GAP = 8192;

/** An agent's heap outside the engine: a whole image if awake, or its difference from the loaded one if asleep. */
export interface Snapshot {
  readonly isAsleep: boolean;
  readonly words: Int32Array;
}

/** Which parts of the engine's memory make up the image of an agent, for one loaded bundle. */
export class ImageShape {
  /** In words. The heap from `#openStart` up to the top follows them. */
  readonly #fixed: Span[] = [[STATICS_START >> 2, STATICS_END >> 2]];
  readonly #openStart: number;
  readonly #fixedLength: number;

  /** @param gaps parts of the heap that are never touched again */
  constructor(gaps: readonly Span[]) {
    let start = HEAP_START;
    for (const [gapStart, gapEnd] of gaps.filter(([from, to]) => to - from >= SHORTEST_GAP)) {
      this.#fixed.push([start >> 2, gapStart >> 2]);
      start = gapEnd;
    }
    this.#openStart = start >> 2;
    this.#fixedLength = this.#fixed.reduce((sum, [from, to]) => sum + to - from, 0);
  }

  /** How many words the image has. It ends at the top, so heap that is not in use costs nothing. */
  lengthAt(top: number): number {
    return this.#fixedLength + ((top + TOP_HEADER) >> 2) - this.#openStart;
  }

  copyOut(memory: Int32Array, image: Int32Array): void {
    let offset = 0;
    for (const [from, to] of this.#fixed) {
      image.set(memory.subarray(from, to), offset);
      offset += to - from;
    }
    image.set(memory.subarray(this.#openStart, this.#openStart + image.length - offset), offset);
  }

  copyIn(image: Int32Array, memory: Int32Array): void {
    let offset = 0;
    for (const [from, to] of this.#fixed) {
      memory.set(image.subarray(offset, offset + to - from), from);
      offset += to - from;
    }
    memory.set(image.subarray(offset), this.#openStart);
  }
}

/**
 * The words in which `image` differs from `base`, which counts as zeros past its end. The result is the image's
 * length and then runs, each a header (position × 256 + length) followed by its words.
 */
export function difference(base: Int32Array, image: Int32Array): Int32Array {
  const nextChange = changeFinder(base, image);
  const runs = [image.length];
  for (let start = nextChange(0); start < image.length; ) {
    const last = Math.min(image.length, start + LONGEST_RUN);
    let end = start + 1;
    while (end < last && image[end] !== (end < base.length ? base[end] : 0)) end++;
    runs.push((start << 8) | (end - start));
    for (let index = start; index < end; index++) runs.push(image[index] as number);
    start = nextChange(end);
  }
  return new Int32Array(runs);
}

export const imageLengthOf = (runs: Int32Array): number => runs[0] as number;

/** The inverse of `difference`. */
export function rebuild(base: Int32Array, runs: Int32Array, image: Int32Array): void {
  image.set(base.subarray(0, image.length));
  image.fill(0, base.length);
  for (let position = 1; position < runs.length; ) {
    const header = runs[position++] as number;
    const end = (header >>> 8) + (header & LONGEST_RUN);
    for (let index = header >>> 8; index < end; index++) image[index] = runs[position++] as number;
  }
}

/** Finds the next word that differs. Nearly all are the same, so it skips eight at a time, as 64-bit pairs. */
function changeFinder(base: Int32Array, image: Int32Array): (from: number) => number {
  const shared = Math.min(base.length, image.length);
  const pairs = shared >> 1;
  const old = new BigInt64Array(base.buffer, base.byteOffset, pairs);
  const now = new BigInt64Array(image.buffer, image.byteOffset, pairs);
  return (from) => {
    let index = from;
    if (index < shared && index % 2 === 1 && image[index] === base[index]) index++;
    if (index % 2 === 0) index = skipEqual(old, now, index >> 1) * 2;
    while (index < image.length && image[index] === (index < shared ? base[index] : 0)) index++;
    return index;
  };
}

function skipEqual(a: BigInt64Array, b: BigInt64Array, from: number): number {
  const last = a.length - 4;
  let at = from;
  while (at <= last && a[at] === b[at] && a[at + 1] === b[at + 1] && a[at + 2] === b[at + 2] && a[at + 3] === b[at + 3])
    at += 4;
  return at;
}
