import { HEAP_START, Malloc, MEMORY_BYTES } from './layout.ts';

const CHUNK_HEAD = 4;
const IN_USE = 2;
const PREVIOUS_IN_USE = 1;
const SIZE_MASK = ~7;
/** The allocator keeps its links in the first bytes of a free chunk. */
const FREE_CHUNK_HEADER = 32;

/** From `start` up to, but not including, `end`. */
export type Span = readonly [start: number, end: number];

/**
 * The memory limit. QuickJS's own does not hold under WebAssembly, so the allocator is made the limit: it is told
 * that its last free chunk, the top, ends at the fence, and that the system has no more to give.
 */
export class Fence {
  constructor(private readonly words: Uint32Array) {}

  /** Everything that is in use lies below this address. */
  get top(): number {
    return this.words[Malloc.top >> 2] as number;
  }

  /** Free bytes between the top and the fence. */
  get room(): number {
    return this.words[Malloc.topSize >> 2] as number;
  }

  set room(bytes: number) {
    const size = bytes & SIZE_MASK;
    this.words[Malloc.programBreak >> 2] = MEMORY_BYTES;
    this.words[Malloc.topSize >> 2] = size;
    this.words[(this.top + CHUNK_HEAD) >> 2] = size | PREVIOUS_IN_USE;
  }

  /** The free chunks below the top. `spans` are their insides, whose contents mean nothing. */
  holes(): { spans: Span[]; sizes: number[]; bytes: number } {
    const { words, top } = this;
    const spans: Span[] = [];
    const sizes: number[] = [];
    let bytes = 0;
    for (let chunk = this.#firstChunk(); chunk < top; ) {
      const head = words[(chunk + CHUNK_HEAD) >> 2] as number;
      const size = head & SIZE_MASK;
      if (size <= 0) throw new Error('The heap is corrupt.');
      if ((head & IN_USE) === 0) {
        sizes.push(size);
        bytes += size;
        if (size > FREE_CHUNK_HEADER) spans.push([chunk + FREE_CHUNK_HEADER, chunk + size]);
      }
      chunk += size;
    }
    return { spans, sizes, bytes };
  }

  #firstChunk(): number {
    return Math.max(HEAP_START, this.words[Malloc.leastAddress >> 2] as number);
  }
}
