import { KiB } from '../base/units.ts';
import type { Arena } from './arena.ts';
import type { HeapView } from './heap-view.ts';
import { Notes, Runtime } from './layout.ts';
import type { QuickJs } from './quickjs.ts';

/** Garbage up to this much may go to sleep with an agent: collecting takes longer than a turn. */
const TOLERATED_GARBAGE = 2 * KiB;

/** Decides when cyclic garbage is collected. QuickJS cannot, because it cannot tell how full the heap is. */
export class Collector {
  constructor(
    private readonly c: QuickJs,
    private readonly heap: HeapView,
    private readonly arena: Arena,
  ) {}

  get isDue(): boolean {
    return this.arena.top > this.heap.word(Notes.collectAt);
  }

  collect(): void {
    this.#collectAtNextObject();
    const object = this.c._QTS_NewObject(this.heap.context);
    if (object !== 0) this.c._QTS_FreeValuePointer(this.heap.context, object);
    this.plan();
  }

  /** For use while the agent's code is running. */
  collectSoon(): void {
    this.#collectAtNextObject();
    this.plan();
  }

  /** The next collection comes at half of the room that is left, or sooner in a large heap: garbage makes images slow to copy. */
  plan(): void {
    const { top, room } = this.arena;
    const growth = Math.max(64 * KiB, (top - this.heap.runtime) >> 1);
    this.heap.setWord(Notes.collectAt, top + Math.min(room >> 1, growth));
  }

  /**
   * Clears what a sleeping agent need not keep: garbage, and the contents of free blocks.
   * @param ownStart where the loaded code ends and the agent's own data begins
   */
  tidy(ownStart: number): void {
    const { arena, heap } = this;
    let holes = arena.holes();
    const before = heap.word(Notes.usedWhenCollected);
    if (arena.top - holes.bytes - before > Math.max(TOLERATED_GARBAGE, (before - ownStart) / 4)) {
      this.collect();
      holes = arena.holes();
      heap.setWord(Notes.usedWhenCollected, arena.top - holes.bytes);
    }
    for (const [start, end] of holes.spans) heap.words.fill(0, start >> 2, end >> 2);
  }

  /** Allocates every free chunk below the top, so that all the room that an agent gets is in one piece. */
  plugHoles(): void {
    this.arena.room = 8;
    // Largest first, each request fits one chunk exactly, so nothing is written inside a hole.
    for (const size of this.arena.holes().sizes.sort((a, b) => b - a)) this.c._malloc(size - 4);
  }

  #collectAtNextObject(): void {
    this.heap.setWord(this.heap.runtime + Runtime.collectorThreshold, 0);
  }
}
