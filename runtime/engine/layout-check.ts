import { KiB } from '../base/units.ts';
import type { Fence } from './fence.ts';
import type { HeapView } from './heap-view.ts';
import { Context, Malloc, Runtime, Tag } from './layout.ts';

/** What `Date.now()` must say while a context is made, which seeds its random numbers with that. */
export const SELF_CHECK_TIME = 1234;

/** Throws unless a new runtime and context hold what they should where `layout.ts` says. */
export function checkLayout(heap: HeapView, fence: Fence, runtime: number, context: number): void {
  const isAsPinned =
    heap.word(runtime + Runtime.collectorThreshold) === 256 * KiB &&
    heap.tag(runtime + Runtime.exception) === Tag.uninitialized &&
    heap.word(context + Context.randomState) === SELF_CHECK_TIME * 1000 &&
    fence.top > context &&
    heap.word(fence.top + 4) === (fence.room | 1) &&
    heap.word(Malloc.programBreak) > fence.top + fence.room;
  if (!isAsPinned) throw new Error('This build of QuickJS is not the one that Midge pins. Install Midge again.');
}
