import type { Value, ValueObject } from '../encoding/value.ts';
import { GuestError, NO_MEMORY } from './faults.ts';
import type { Handles } from './handles.ts';
import type { HeapView } from './heap-view.ts';
import { JsObject, Tag } from './layout.ts';

/**
 * Builds stored state in an agent's heap. QuickJS's own decoder would copy each repeat of a text or an object, and grow
 * each list in steps, and the state would no longer fit where it did. So it makes only the parts, and they are joined here.
 */
export class StateBuilder {
  /** The first slot that each text and object went into. */
  readonly #firstSlots = new Map<Value, number>();

  /** @param malloc QuickJS's allocator, whose accounts must include whatever QuickJS will free */
  constructor(
    private readonly heap: HeapView,
    private readonly handles: Handles,
    private readonly malloc: (bytes: number) => number,
  ) {}

  /** @param slot must hold nothing that needs freeing */
  build(slot: number, value: Value): void {
    if (value === null) this.heap.setSlot(slot, 0, Tag.null);
    else if (typeof value === 'boolean') this.heap.setSlot(slot, Number(value), Tag.bool);
    else if (typeof value === 'number') this.heap.setNumber(slot, value);
    else if (this.#firstSlots.has(value)) this.#share(slot, this.#firstSlots.get(value) as number);
    else {
      this.#firstSlots.set(value, slot);
      if (typeof value === 'string' || value instanceof Uint8Array) this.#decodeInto(slot, value);
      else if (Array.isArray(value)) this.#array(slot, value);
      else this.#object(slot, value as ValueObject);
    }
  }

  #share(slot: number, first: number): void {
    const address = this.heap.word(first);
    this.heap.setSlot(slot, address, this.heap.tag(first));
    (this.heap.words[(address + JsObject.referenceCount) >> 2] as number)++;
  }

  /** A long list gets an eighth to spare, so that a ring can take its next row without being copied. */
  #array(slot: number, items: readonly Value[]): void {
    const { length } = items;
    this.#decodeInto(slot, []);
    if (length === 0) return;
    const array = this.heap.word(slot);
    const capacity = length + (length >> 3);
    const elements = this.malloc(capacity * 8);
    if (elements === 0) throw new GuestError(NO_MEMORY);
    // Zeros are numbers, which the collector passes over.
    this.heap.words.fill(0, elements >> 2, (elements >> 2) + 2 * length);
    this.heap.words.set([capacity, elements, length], (array + JsObject.capacity) >> 2);
    this.heap.setSlot(this.heap.word(array + JsObject.slots), length, Tag.int);
    for (const [index, item] of items.entries()) this.build(elements + index * 8, item);
  }

  #object(slot: number, object: ValueObject): void {
    const entries = Object.entries(object);
    this.#decodeInto(slot, Object.fromEntries(entries.map(([key]) => [key, undefined])));
    const slots = this.heap.word(this.heap.word(slot) + JsObject.slots);
    for (const [index, [, item]] of entries.entries()) if (item !== undefined) this.build(slots + index * 8, item);
  }

  /** Has QuickJS make the value. */
  #decodeInto(slot: number, value: Value): void {
    this.handles.moveTo(slot, this.handles.checked(this.handles.from(value)));
  }
}
