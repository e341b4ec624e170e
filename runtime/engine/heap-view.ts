import { Context, FLOAT_TAG_SHIFT, JsObject, JsString, Property, Rope, Runtime, Shape, Tag } from './layout.ts';
import { Cost, type Meter } from './meter.ts';

const LENGTH_MASK = 0x7fff_ffff;
const ATOM_IS_STRING = 1;
const LONGEST_NAME = 100;
const LONGEST_CACHED_TEXT = 32;
const utf16 = new TextDecoder('utf-16le', { ignoreBOM: true });
const ascii = new TextDecoder('utf-8', { ignoreBOM: true });
const floatHalves = new Int32Array(2);
const floatWhole = new Float64Array(floatHalves.buffer);

/** Reads and writes QuickJS's primitives straight in its memory. A slot is the address of a value. */
export class HeapView {
  readonly bytes: Uint8Array;
  readonly #halves: Uint16Array;
  readonly words: Int32Array;
  /** Keys and addresses come up again on every turn. Comparing with the last text seen there beats building it. */
  readonly #recent: string[] = new Array(1024).fill('');

  constructor(
    memory: ArrayBuffer,
    readonly runtime: number,
    readonly context: number,
    readonly meter: Meter,
  ) {
    this.bytes = new Uint8Array(memory);
    this.#halves = new Uint16Array(memory);
    this.words = new Int32Array(memory);
  }

  byte(address: number): number {
    return this.bytes[address] as number;
  }

  word(address: number): number {
    return this.words[address >> 2] as number;
  }

  setWord(address: number, word: number): void {
    this.words[address >> 2] = word;
  }

  /** The slot must hold nothing that needs freeing. */
  setSlot(slot: number, payload: number, tag: number): void {
    this.setWord(slot, payload);
    this.setWord(slot + 4, tag);
  }

  setNumber(slot: number, number: number): void {
    floatWhole[0] = number;
    if ((number | 0) === number) this.setSlot(slot, number, Tag.int);
    else this.setSlot(slot, floatHalves[0] as number, (floatHalves[1] as number) - FLOAT_TAG_SHIFT);
  }

  copy(address: number, length: number): Uint8Array {
    this.meter.charge(Cost.byteArray + length * Cost.byte);
    return this.bytes.slice(address, address + length);
  }

  tag(slot: number): number {
    return this.word(slot + 4);
  }

  float(slot: number): number {
    floatHalves[0] = this.word(slot);
    floatHalves[1] = this.tag(slot) + FLOAT_TAG_SHIFT;
    return floatWhole[0] as number;
  }

  textLength(slot: number): number {
    return this.word(this.word(slot) + JsString.length) & LENGTH_MASK;
  }

  isText(slot: number): boolean {
    return this.tag(slot) === Tag.string || this.tag(slot) === Tag.rope;
  }

  /** One byte a character, and so without surrogates. */
  isNarrowText(slot: number): boolean {
    return this.tag(slot) === Tag.string && this.word(this.word(slot) + JsString.length) >= 0;
  }

  /** @param most a rope shares its parts, so it can be far longer than the heap: the rest of it is left unread */
  text(slot: number, most: number): string {
    const address = this.word(slot);
    if (this.tag(slot) === Tag.string) return this.#flatText(address, most);
    const left = this.text(address + Rope.left, most);
    return left.length < most ? left + this.text(address + Rope.right, most - left.length) : left;
  }

  /** The text of a property key, or `undefined` for a symbol. */
  atomText(atom: number): string | undefined {
    if (atom < 0) return String(atom & LENGTH_MASK);
    const string = this.word(this.word(this.runtime + Runtime.atoms) + atom * 4);
    return this.word(string + JsString.kind) >>> 30 === ATOM_IS_STRING ? this.#flatText(string) : undefined;
  }

  /** How many references there are to each of those names that QuickJS has interned. */
  countAtomReferences(names: ReadonlySet<string>): Map<string, number> {
    const counts = new Map<string, number>();
    const atoms = this.word(this.runtime + Runtime.atoms);
    for (let atom = this.word(this.runtime + Runtime.atomCapacity) - 1; atom > 0; atom--) {
      const string = this.word(atoms + atom * 4);
      // The low bit marks a free entry.
      if (string & 1 || this.word(string + JsString.length) >>> 0 > LONGEST_NAME) continue;
      const name = this.atomText(atom);
      if (name !== undefined && names.has(name)) counts.set(name, this.word(string + JsObject.referenceCount));
    }
    return counts;
  }

  /** The static entry of a built-in method, own or inherited, that QuickJS has not made yet. */
  functionEntry(object: number, key: string): number {
    const slot = this.findOwnSlot(object, key, Property.notPlainValue);
    return slot ? this.word(slot + 4) : this.functionEntry(this.prototypeOf(object), key);
  }

  classOf(object: number): number {
    return this.#halves[(object + JsObject.classId) >> 1] as number;
  }

  classPrototype(classId: number): number {
    return this.word(this.word(this.context + Context.classPrototypes) + classId * 8);
  }

  prototypeOf(object: number): number {
    return this.word(this.word(object + JsObject.shape) + Shape.prototype);
  }

  /** The text of a property, own or inherited, if it is there as plain text. */
  findText(object: number, key: string, most: number): string | undefined {
    const slot = this.#findSlot(object, key);
    return slot && this.isText(slot) ? this.text(slot, most).toWellFormed() : undefined;
  }

  /** A few words on what kind of object this is. */
  describe(object: number): string {
    const slot = this.#findSlot(this.prototypeOf(object), 'constructor');
    const name =
      slot && this.tag(slot) === Tag.object ? this.findText(this.word(slot), 'name', LONGEST_NAME) : undefined;
    if (name?.endsWith('Function')) return 'a function';
    return name && name !== 'Object' ? `an instance of ${name}` : 'not a plain object';
  }

  findOwnSlot(object: number, key: string, kind = 0): number | undefined {
    const shape = this.word(object + JsObject.shape);
    for (let index = 0; index < this.word(shape + Shape.propertyCount); index++) {
      this.meter.charge(Cost.value);
      const property = shape + Shape.properties + index * 8;
      const atom = this.word(property + 4);
      if (atom === 0 || (this.word(property) & Property.notPlainValue) !== kind || this.atomText(atom) !== key)
        continue;
      return this.word(object + JsObject.slots) + index * 8;
    }
    return undefined;
  }

  #findSlot(start: number, key: string): number | undefined {
    for (let object = start; object !== 0; object = this.prototypeOf(object)) {
      this.meter.charge(Cost.value);
      const slot = this.findOwnSlot(object, key);
      if (slot) return slot;
    }
    return undefined;
  }

  #flatText(string: number, most = LENGTH_MASK): string {
    const header = this.word(string + JsString.length);
    const length = Math.min(header & LENGTH_MASK, most);
    this.meter.charge(Cost.value + length * Cost.byte);
    const start = string + JsString.characters;
    if (header < 0) return this.#decode(this.#halves.subarray(start >> 1, (start >> 1) + length), utf16);
    const { bytes } = this;
    if (length > LONGEST_CACHED_TEXT) return this.#decode(bytes.subarray(start, start + length), ascii);
    const place = (string >> 3) & 1023;
    const recent = this.#recent[place] as string;
    let same = 0;
    if (recent.length === length) while (same < length && recent.charCodeAt(same) === bytes[start + same]) same++;
    if (recent.length === length && same === length) return recent;
    const codes = new Array<number>(length);
    for (let index = 0; index < length; index++) codes[index] = bytes[start + index] as number;
    const text = String.fromCharCode(...codes);
    this.#recent[place] = text;
    return text;
  }

  /** One character a unit. The decoder is faster, but only right for ASCII and for whole surrogate pairs. */
  #decode(units: Uint8Array | Uint16Array, decoder: TextDecoder): string {
    const decoded = decoder.decode(units);
    const isRight = decoded.length === units.length && !decoded.includes('\ufffd');
    if (!isRight || decoder !== ascii) this.meter.charge(units.length * Cost.character);
    if (isRight) return decoded;
    let text = '';
    for (let start = 0; start < units.length; start += 4096) {
      text += Reflect.apply(String.fromCharCode, undefined, units.subarray(start, start + 4096));
    }
    return text;
  }
}
