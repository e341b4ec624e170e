import type { HeapView } from './heap-view.ts';
import { Collectable, JsObject, Property, Runtime, Shape, Tag } from './layout.ts';

/* Detects and prevents the damage that QuickJS does when an allocation fails. */

/** QuickJS itself sets its flag to 1, while it builds an out-of-memory error. */
const HELD_BY_MIDGE = 2;
const FLAGS = Property.writable | Property.enumerable | Property.notPlainValue;

/** Whether QuickJS has thrown an error that nothing has caught yet. */
export const hasPendingError = (heap: HeapView): boolean =>
  heap.tag(heap.runtime + Runtime.exception) !== Tag.uninitialized;

/**
 * QuickJS adds a stack trace to an error that is already thrown. If that runs out of memory, it throws a second error,
 * which frees the first, and then writes to the first. So it is told not to throw while an error is pending.
 */
export function protectPendingError(heap: HeapView): void {
  const flag = heap.runtime + Runtime.isThrowingNoMemory;
  if (heap.byte(flag) === 1) return;
  heap.bytes[flag] = heap.tag(heap.runtime + Runtime.exception) === Tag.object ? HELD_BY_MIDGE : 0;
}

/**
 * QuickJS makes a built-in method, or a function's prototype, when it is first used. Without memory for that, it leaves
 * the property `undefined` for good. Such a property is found by being non-enumerable, writable and `undefined`.
 */
export function hasLostBuiltin(heap: HeapView): boolean {
  const ring = heap.runtime + Runtime.collectables;
  for (let link = heap.word(ring + Collectable.next); link !== ring; link = heap.word(link + Collectable.next)) {
    const item = link - Collectable.link;
    const isObject = (heap.byte(item + Collectable.kind) & Collectable.kindMask) === 0;
    if (isObject && hasLostProperty(heap, item)) return true;
  }
  return false;
}

function hasLostProperty(heap: HeapView, object: number): boolean {
  const shape = heap.word(object + JsObject.shape);
  const slots = heap.word(object + JsObject.slots);
  for (let index = 0; index < heap.word(shape + Shape.propertyCount); index++) {
    const flags = heap.word(shape + Shape.properties + index * 8);
    if ((flags & FLAGS) === Property.writable && heap.tag(slots + index * 8) === Tag.undefined) return true;
  }
  return false;
}
