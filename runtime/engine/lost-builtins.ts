import type { HeapView } from './heap-view.ts';
import { Collectable, JsObject, Property, Runtime, Shape, Tag } from './layout.ts';

const FLAGS = Property.writable | Property.enumerable | Property.notPlainValue;

/**
 * QuickJS makes a built-in method, or a function's prototype, when it is first used. Without memory for that, it leaves
 * the property `undefined` for good. Such a property is found by being non-enumerable, writable and `undefined`.
 */
export function hasLostBuiltin(heap: HeapView, runtime: number): boolean {
  const ring = runtime + Runtime.collectables;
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
