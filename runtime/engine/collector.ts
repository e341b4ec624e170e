import { KiB } from '../base/units.ts';
import type { Arena } from './arena.ts';
import { Notes, Runtime } from './layout.ts';
import type { QuickJs } from './quickjs.ts';

/** Garbage up to this much may go to sleep with an agent: collecting takes longer than a turn. */
const TOLERATED_GARBAGE = 2 * KiB;

/** Decides when cyclic garbage is collected. QuickJS cannot, because it cannot tell how full the heap is. */
export class Collector {
  constructor(
    private readonly c: QuickJs,
    private readonly words: Int32Array,
    private readonly arena: Arena,
    private readonly runtime: number,
    private readonly context: number,
  ) {}

  get isDue(): boolean {
    return this.arena.top > (this.words[Notes.collectAt >> 2] as number);
  }

  collect(): void {
    this.#collectAtNextObject();
    const object = this.c._QTS_NewObject(this.context);
    if (object !== 0) this.c._QTS_FreeValuePointer(this.context, object);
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
    const growth = Math.max(64 * KiB, (top - this.runtime) >> 1);
    this.words[Notes.collectAt >> 2] = top + Math.min(room >> 1, growth);
  }

  /**
   * Clears what a sleeping agent need not keep: garbage, and the contents of free blocks.
   * @param ownStart where the loaded code ends and the agent's own data begins
   */
  tidy(ownStart: number): void {
    const { arena, words } = this;
    let holes = arena.holes();
    const before = words[Notes.usedWhenCollected >> 2] as number;
    if (arena.top - holes.bytes - before > Math.max(TOLERATED_GARBAGE, (before - ownStart) / 4)) {
      this.collect();
      holes = arena.holes();
      words[Notes.usedWhenCollected >> 2] = arena.top - holes.bytes;
    }
    for (const [start, end] of holes.spans) words.fill(0, start >> 2, end >> 2);
  }

  /** Allocates every free chunk below the top, so that all the room that an agent gets is in one piece. */
  plugHoles(): void {
    this.arena.room = 8;
    // Largest first, each request fits one chunk exactly, so nothing is written inside a hole.
    for (const size of this.arena.holes().sizes.sort((a, b) => b - a)) this.c._malloc(size - 4);
  }

  #collectAtNextObject(): void {
    this.words[(this.runtime + Runtime.collectorThreshold) >> 2] = 0;
  }
}
