import type { Value, ValueObject } from '../encoding/value.ts';
import { FLOAT_TAG_SHIFT, JsObject, Tag } from './layout.ts';

const floatHalves = new Int32Array(2);
const floatWhole = new Float64Array(floatHalves.buffer);

/** What building takes from the engine. Both throw if the heap is full. */
export interface Allocator {
  /** Has QuickJS make a value, and puts it in an empty slot. */
  decodeInto(slot: number, value: Value): void;
  allocate(bytes: number): number;
}

/**
 * Builds stored state in an agent's heap. QuickJS's own decoder would copy each repeat of a text or an object, and grow
 * each list in steps, and the state would no longer fit where it did. So it makes only the parts, and they are joined here.
 */
export class StateBuilder {
  /** The first slot that each text and object went into. */
  readonly #firstSlots = new Map<Value, number>();

  constructor(
    private readonly words: Int32Array,
    private readonly allocator: Allocator,
  ) {}

  /** @param slot must hold nothing that needs freeing */
  build(slot: number, value: Value): void {
    if (value === null) this.#set(slot, 0, Tag.null);
    else if (typeof value === 'boolean') this.#set(slot, Number(value), Tag.bool);
    else if (typeof value === 'number') this.#number(slot, value);
    else if (this.#firstSlots.has(value)) this.#share(slot, this.#firstSlots.get(value) as number);
    else {
      this.#firstSlots.set(value, slot);
      if (typeof value === 'string' || value instanceof Uint8Array) this.allocator.decodeInto(slot, value);
      else if (Array.isArray(value)) this.#array(slot, value);
      else this.#object(slot, value as ValueObject);
    }
  }

  #number(slot: number, number: number): void {
    floatWhole[0] = number;
    if ((number | 0) === number) this.#set(slot, number, Tag.int);
    else this.#set(slot, floatHalves[0] as number, (floatHalves[1] as number) - FLOAT_TAG_SHIFT);
  }

  #share(slot: number, first: number): void {
    const address = this.#word(first);
    this.#set(slot, address, this.#word(first + 4));
    (this.words[(address + JsObject.referenceCount) >> 2] as number)++;
  }

  /** A long list gets an eighth to spare, so that a ring can take its next row without being copied. */
  #array(slot: number, items: readonly Value[]): void {
    const { length } = items;
    this.allocator.decodeInto(slot, []);
    if (length === 0) return;
    const array = this.#word(slot);
    const capacity = length + (length >> 3);
    const elements = this.allocator.allocate(capacity * 8);
    // Zeros are numbers, which the collector passes over.
    this.words.fill(0, elements >> 2, (elements >> 2) + 2 * length);
    this.words.set([capacity, elements, length], (array + JsObject.capacity) >> 2);
    this.#set(this.#word(array + JsObject.slots), length, Tag.int);
    for (const [index, item] of items.entries()) this.build(elements + index * 8, item);
  }

  #object(slot: number, object: ValueObject): void {
    const entries = Object.entries(object);
    this.allocator.decodeInto(slot, Object.fromEntries(entries.map(([key]) => [key, undefined])));
    const slots = this.#word(this.#word(slot) + JsObject.slots);
    for (const [index, [, item]] of entries.entries()) if (item !== undefined) this.build(slots + index * 8, item);
  }

  #set(slot: number, payload: number, tag: number): void {
    this.words[slot >> 2] = payload;
    this.words[(slot >> 2) + 1] = tag;
  }

  #word(address: number): number {
    return this.words[address >> 2] as number;
  }
}
