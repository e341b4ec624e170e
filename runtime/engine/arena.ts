import type { HeapView } from './heap-view.ts';
import { Chunk, Malloc, MEMORY_BYTES } from './layout.ts';

const BIN_COUNT = 32;
const PREVIOUS_IN_USE = 1;
const SIZE_MASK = ~7;

/** From `start` up to, but not including, `end`. */
export type Span = readonly [start: number, end: number];

/**
 * The memory limit. QuickJS's own does not hold under WebAssembly, so the allocator is made the limit: it is told
 * that its last free chunk, the top, ends at the ceiling, and that the system has no more to give.
 */
export class Arena {
  constructor(private readonly heap: HeapView) {}

  /** Everything that is in use lies below this address. */
  get top(): number {
    return this.heap.word(Malloc.top);
  }

  /** Free bytes between the top and the ceiling. */
  get room(): number {
    return this.heap.word(Malloc.topSize);
  }

  set room(bytes: number) {
    const size = bytes & SIZE_MASK;
    this.heap.setWord(Malloc.programBreak, MEMORY_BYTES);
    this.heap.setWord(Malloc.topSize, size);
    this.heap.setWord(this.top + Chunk.head, size | PREVIOUS_IN_USE);
  }

  /** The free chunks below the top. `spans` are their insides, in order, whose contents mean nothing. */
  holes(): { spans: Span[]; sizes: number[]; bytes: number } {
    const spans: Span[] = [];
    const sizes: number[] = [];
    let bytes = 0;
    for (const chunk of this.#freeChunks().sort((a, b) => a - b)) {
      const size = this.heap.word(chunk + Chunk.head) & SIZE_MASK;
      sizes.push(size);
      bytes += size;
      if (size > Chunk.linksEnd) spans.push([chunk + Chunk.linksEnd, chunk + size]);
    }
    return { spans, sizes, bytes };
  }

  /** From the allocator's own lists, which are short where a walk of the heap would be long. */
  #freeChunks(): number[] {
    const { heap } = this;
    const chunks = heap.word(Malloc.victimSize) > 0 ? [heap.word(Malloc.victim)] : [];
    const addRing = (start: number): void => {
      for (let chunk = heap.word(start + Chunk.next); chunk !== start; chunk = heap.word(chunk + Chunk.next)) {
        chunks.push(chunk);
      }
    };
    const addTree = (chunk: number): void => {
      if (chunk === 0) return;
      chunks.push(chunk);
      addRing(chunk);
      addTree(heap.word(chunk + Chunk.left));
      addTree(heap.word(chunk + Chunk.right));
    };
    for (let bin = 0; bin < BIN_COUNT; bin++) {
      if (heap.word(Malloc.smallMap) & (1 << bin)) addRing(Malloc.smallBins + bin * 8);
      if (heap.word(Malloc.treeMap) & (1 << bin)) addTree(heap.word(Malloc.treeBins + bin * 4));
    }
    return chunks;
  }
}
