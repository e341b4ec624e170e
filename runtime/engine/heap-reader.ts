import { MidgeError } from '../base/errors.ts';
import { formatPath, MAX_DEPTH, setProperty, type Value } from '../encoding/value.ts';
import { type Thrown, tooLarge } from './faults.ts';
import type { HeapView } from './heap-view.ts';
import { ClassId, JsObject, ObjectFlag, Property, Rope, Shape, Tag } from './layout.ts';
import { Cost } from './meter.ts';

const MAX_ERROR_TEXT = 2000;
/** The most that an alias adds to stored state, if it is the first. */
const ALIAS_BYTES = 40;
/** In CBOR, a float. Any other number, and any count, takes fewer bytes. */
const LONGEST_HEAD = 9;
/** V8 keeps an object with more properties as a hash table. */
const MOST_FAST_KEYS = 128;
/** Any number of shapes may share a key, and each would keep its own copy. */
const LONGEST_KEPT_KEY = 64;
const ARRAY_INDEX = /^(0|[1-9]\d{0,8})$/;
const DATA_HINT = 'Only JSON values and Uint8Array can be kept or sent.';

/** What is known of an object that has been read. */
interface Reading {
  readonly value: Value;
  /** How many values it is made of. */
  readonly values: number;
  readonly size: number;
  readonly slack: number;
  /** How many levels it has. */
  readonly height: number;
}

/** Builds its path as the stack unwinds, so that a successful read pays nothing for it. */
class NotData extends Error {
  readonly path: (string | number)[] = [];
}

/**
 * Copies data out of an agent's heap by reading the engine's structures. No code runs inside the agent, so this
 * takes none of its memory, and nothing that it has done to its prototypes can affect the result.
 */
export class HeapReader {
  /** The size of the last value's ropes and byte arrays after a reload, when they cannot share parts or a buffer. */
  unsharedBytes = 0;
  readonly #objectPrototype: number;
  readonly #arrayPrototype: number;
  #root = '';
  #limit = 0;
  /** The CBOR form of what has been read takes at least `#size` bytes, and at most `#slack` more. */
  #size = 0;
  #slack = 0;
  #values = 0;
  #deepest = 0;
  readonly #ropes = new Set<number>();
  readonly #shared = new Map<number, Reading>();
  #maxDepth = 0;
  /** Off while it only checks. Building the copy is most of the work. */
  #isCopying = true;
  #ancestors: number[] = [];
  /** Lists of records repeat one shape, so its keys are worked out once a reading. */
  readonly #keysByShape = new Map<number, (string | undefined)[]>();

  constructor(private readonly heap: HeapView) {
    this.#objectPrototype = heap.classPrototype(ClassId.object);
    this.#arrayPrototype = heap.classPrototype(ClassId.array);
  }

  /** How large the value last read or checked may be, as stored state. */
  get leastBytes(): number {
    return this.#size;
  }

  get mostBytes(): number {
    return this.#size + this.#slack;
  }

  /**
   * Reads the value in a slot, or throws an error that names the path to what is not data.
   * @param limit stops the reading once the CBOR form is sure to be larger than this
   * @param wrappers how many of the outer levels are not the user's data, and so do not count as nesting
   */
  read(slot: number, root: string, limit: number, wrappers = 0): Value | undefined {
    this.#isCopying = true;
    return this.#walk(slot, root, limit, wrappers);
  }

  /** Throws what `read` would throw. */
  check(slot: number, root: string, limit: number): void {
    this.#isCopying = false;
    this.#walk(slot, root, limit, 0);
  }

  readThrown(slot: number): Thrown {
    const { heap } = this;
    if (heap.tag(slot) === Tag.object && heap.classOf(heap.word(slot)) === ClassId.error) {
      const text = (key: string): string => heap.findText(heap.word(slot), key, MAX_ERROR_TEXT) ?? '';
      return { message: text('message') || text('name'), stack: text('stack') };
    }
    const message = heap.tag(slot) === Tag.object && heap.findText(heap.word(slot), 'message', MAX_ERROR_TEXT);
    if (message) return { message, stack: '' };
    try {
      const value = this.read(slot, 'the thrown value', MAX_ERROR_TEXT);
      const text = typeof value === 'string' ? value : String(JSON.stringify(value));
      this.heap.meter.charge(text.length * Cost.character);
      return { message: text, stack: '' };
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      return { message: error.message, stack: '' };
    }
  }

  #walk(slot: number, root: string, limit: number, wrappers: number): Value | undefined {
    if (this.heap.tag(slot) === Tag.undefined) return undefined;
    this.#root = root;
    this.#limit = limit;
    this.#size = 0;
    this.#slack = 0;
    this.#values = 0;
    this.unsharedBytes = 0;
    if (this.#ropes.size > 0) this.#ropes.clear();
    if (this.#shared.size > 0) this.#shared.clear();
    this.#maxDepth = MAX_DEPTH + wrappers;
    if (this.#ancestors.length > 0) this.#ancestors = [];
    if (this.#keysByShape.size > 0) this.#keysByShape.clear();
    try {
      return this.#value(slot);
    } catch (error) {
      if (!(error instanceof NotData)) throw error;
      // It was thrown again at each level.
      this.heap.meter.charge(error.path.length * Cost.syscall * 2);
      throw new MidgeError('handler-error', `${formatPath(root, error.path)} is ${error.message}`);
    }
  }

  #value(slot: number): Value {
    const { heap } = this;
    const tag = heap.tag(slot);
    this.#values++;
    this.#count(1, LONGEST_HEAD - 1);
    switch (tag) {
      case Tag.int:
        return heap.word(slot);
      case Tag.bool:
        return heap.word(slot) !== 0;
      case Tag.null:
        return null;
      case Tag.string:
        return this.#text(slot);
      case Tag.rope:
        return this.#rope(slot);
      case Tag.object:
        return this.#object(heap.word(slot));
      case Tag.undefined:
        return refuse('undefined');
      case Tag.symbol:
        return refuse('a symbol');
      case Tag.bigInt:
      case Tag.shortBigInt:
        return refuse('a BigInt');
      default: {
        const number = heap.float(slot);
        // Negative zero is kept as zero, as JSON and the store would have it.
        return Number.isFinite(number) ? number + 0 : refuse(String(number));
      }
    }
  }

  #text(slot: number): string | null {
    const { heap } = this;
    const length = heap.textLength(slot);
    const isNarrow = heap.isNarrowText(slot);
    this.#count(length, isNarrow ? length : 2 * length);
    return isNarrow && !this.#isCopying ? null : wellFormed(heap.text(slot, this.#limit));
  }

  /** A rope is concatenated text that still points to its parts. */
  #rope(slot: number): string | null {
    const { heap } = this;
    const rope = heap.word(slot);
    if (!this.#ropes.has(rope)) this.unsharedBytes += heap.textLength(slot) * (1 + heap.byte(rope + Rope.isWide));
    this.#ropes.add(rope);
    return this.#text(slot);
  }

  /** An object that is at several places is read once, and is one object in the copy too. */
  #object(object: number): Value {
    const depth = this.#ancestors.length;
    if (depth === 0 || this.heap.word(object + JsObject.referenceCount) === 1) return this.#newObject(object);
    const known = this.#shared.get(object);
    // If it is too deep here, reading it again finds the path to say so.
    if (known && depth + known.height <= this.#maxDepth) {
      // Charge for each repeat, since encoding the copy writes it out every time.
      this.heap.meter.charge(known.values * Cost.value + known.size * Cost.byte);
      this.#values += known.values;
      this.#count(known.size, known.slack + ALIAS_BYTES);
      this.#deepest = Math.max(this.#deepest, depth + known.height);
      return known.value;
    }
    const [values, size, slack, deepest] = [this.#values, this.#size, this.#slack, this.#deepest];
    this.#deepest = depth;
    const value = this.#newObject(object);
    this.#shared.set(object, {
      value,
      values: this.#values - values,
      size: this.#size - size,
      slack: this.#slack - slack,
      height: this.#deepest - depth,
    });
    this.#deepest = Math.max(deepest, this.#deepest);
    return value;
  }

  #newObject(object: number): Value {
    const { heap } = this;
    const classId = heap.classOf(object);
    if (classId === ClassId.uint8Array) {
      const length = heap.word(object + JsObject.elementCount);
      this.#count(length, 0);
      this.unsharedBytes += length;
      return this.#isCopying ? heap.copy(heap.word(object + JsObject.elements), length) : null;
    }
    this.heap.meter.charge(Cost.object);
    const prototype = heap.prototypeOf(object);
    const isArray = classId === ClassId.array && prototype === this.#arrayPrototype;
    const isPlain = classId === ClassId.object && (prototype === this.#objectPrototype || prototype === 0);
    if (!isArray && !isPlain) refuse(heap.describe(object));
    if (this.#ancestors.includes(object)) refuse('a cycle');
    if (this.#ancestors.length >= this.#maxDepth) refuse(`nested more than ${MAX_DEPTH} deep`, '');
    this.#deepest = Math.max(this.#deepest, this.#ancestors.push(object));
    const value = isArray ? this.#array(object) : this.#properties(object, this.#isCopying ? {} : undefined);
    this.#ancestors.pop();
    return value;
  }

  #array(object: number): Value[] {
    const { heap } = this;
    const length = this.#value(heap.word(object + JsObject.slots)) as number;
    this.#size--;
    const array: Value[] = [];
    if (heap.byte(object + JsObject.flags) & ObjectFlag.fastArray) {
      const elements = heap.word(object + JsObject.elements);
      const count = heap.word(object + JsObject.elementCount);
      this.heap.meter.charge(count * Cost.value);
      for (let index = 0; index < count; index++) array.push(this.#child(index, elements + index * 8));
    }
    // Beyond `length`, the shape holds the elements of a frozen or once sparse array, and any stray property.
    if (heap.word(heap.word(object + JsObject.shape) + Shape.propertyCount) > 1) {
      for (const [key, value] of Object.entries(this.#properties(object, {}) ?? {})) {
        if (key === String(array.length)) array.push(value);
        else if (!ARRAY_INDEX.test(key)) refuse(`an array with a property "${key}"`);
      }
    }
    if (array.length < length) throw under(array.length, new NotData(`a hole in an array. ${DATA_HINT}`));
    return array;
  }

  #properties(object: number, result: Record<string, Value> | undefined): Record<string, Value> | null {
    const { heap } = this;
    const keys = this.#keysOf(heap.word(object + JsObject.shape));
    const slots = heap.word(object + JsObject.slots);
    this.heap.meter.charge(keys.length * (keys.length > MOST_FAST_KEYS ? Cost.lookup : Cost.value));
    for (let index = 0; index < keys.length; index++) {
      const key = keys[index];
      const slot = slots + index * 8;
      if (key === undefined || heap.tag(slot) === Tag.undefined) continue;
      this.#count(1 + key.length, 2 * key.length + 4);
      const value = this.#child(key, slot);
      if (result) setProperty(result, key, value);
    }
    return result ?? null;
  }

  /** The key for each slot, or `undefined` where the property is deleted or hidden. */
  #keysOf(shape: number): (string | undefined)[] {
    let isWorthKeeping = this.#size > 256;
    const known = isWorthKeeping ? this.#keysByShape.get(shape) : undefined;
    if (known) return known;
    const { heap } = this;
    const keys: (string | undefined)[] = [];
    const end = shape + Shape.properties + heap.word(shape + Shape.propertyCount) * 8;
    for (let property = shape + Shape.properties; property < end; property += 8) {
      const flags = heap.word(property);
      const atom = heap.word(property + 4);
      if (atom === 0 || (flags & Property.enumerable) === 0) {
        keys.push(undefined);
        continue;
      }
      const key = heap.atomText(atom) ?? refuse('an object with a symbol for a key');
      if (flags & Property.notPlainValue) refuse(`an object with a getter or setter "${key}"`);
      keys.push(wellFormed(key));
      isWorthKeeping &&= key.length <= LONGEST_KEPT_KEY;
    }
    if (isWorthKeeping) this.#keysByShape.set(shape, keys);
    return keys;
  }

  #child(step: string | number, slot: number): Value {
    try {
      return this.#value(slot);
    } catch (error) {
      throw under(step, error);
    }
  }

  #count(bytes: number, slack: number): void {
    this.#size += bytes;
    this.#slack += slack;
    if (this.#size > this.#limit) throw tooLarge(this.#root, this.#limit);
  }
}

function refuse(what: string, hint = DATA_HINT): never {
  throw new NotData(`${what}. ${hint}`.trimEnd());
}

const wellFormed = (text: string): string =>
  text.isWellFormed() ? text : refuse('text with half of a surrogate pair', 'Use toWellFormed().');

function under(step: string | number, error: unknown): unknown {
  if (error instanceof NotData) error.path.unshift(step);
  return error;
}
