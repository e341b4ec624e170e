import { KiB } from '../base/units.ts';
import type { Arena } from './arena.ts';
import type { HeapView } from './heap-view.ts';
import { Context, Malloc, Runtime, Tag } from './layout.ts';

/** What `Date.now()` must say while a context is made, which seeds its random numbers with that. */
export const SELF_CHECK_TIME = 1234;

/** Throws unless a new runtime and context hold what they should where `layout.ts` says. */
export function checkLayout(heap: HeapView, arena: Arena): void {
  const { runtime, context } = heap;
  const isAsPinned =
    heap.word(runtime + Runtime.collectorThreshold) === 256 * KiB &&
    heap.tag(runtime + Runtime.exception) === Tag.uninitialized &&
    heap.word(context + Context.randomState) === SELF_CHECK_TIME * 1000 &&
    arena.top > context &&
    heap.word(arena.top + 4) === (arena.room | 1) &&
    heap.word(Malloc.programBreak) > arena.top + arena.room;
  if (!isAsPinned) throw new Error('This build of QuickJS is not the one that Midge pins. Install Midge again.');
}
