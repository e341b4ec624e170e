import { MidgeError } from '../base/errors.ts';
import { Binary } from './layout.ts';

const NOT_RESIZABLE = 0xffff_ffff;
const LONGEST_COPIED_TEXT = 64;
const KEYS_OF_A_SMALL_MESSAGE = 16;
const encoder = new TextEncoder();

/** Lays a value out so that QuickJS builds it in one call, several times faster than it parses JSON. */
export class InputWriter {
  readonly #view: DataView;
  #position = 0;
  #keys: string[] = [];
  readonly #keyNumbers = new Map<string, number>();

  constructor(private readonly bytes: Uint8Array) {
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  }

  /** @returns how many bytes it took */
  write(value: unknown): number {
    this.#position = 0;
    this.#keys = [];
    if (this.#keyNumbers.size > 0) this.#keyNumbers.clear();
    this.#value(value);
    // The table of keys comes first, but is only known now: write it behind the value, then swap the two.
    const valueEnd = this.#position;
    this.#byte(Binary.version);
    this.#unsigned(this.#keys.length);
    for (const key of this.#keys) this.#text(key);
    const tableLength = this.#position - valueEnd;
    if (this.#position + tableLength > this.bytes.length) throw new MidgeError('too-large', 'the input is too large.');
    this.bytes.copyWithin(tableLength, 0, this.#position);
    this.bytes.copyWithin(0, this.#position, this.#position + tableLength);
    return this.#position;
  }

  #value(value: unknown): void {
    if (typeof value === 'string') {
      this.#byte(Binary.string);
      this.#text(value);
    } else if (typeof value === 'number') this.#number(value);
    else if (typeof value === 'boolean') this.#byte(value ? Binary.true : Binary.false);
    else if (value === undefined) this.#byte(Binary.undefined);
    else if (value === null) this.#byte(Binary.null);
    else if (Array.isArray(value)) {
      this.#byte(Binary.array);
      this.#unsigned(value.length);
      for (const element of value) this.#value(element);
    } else if (value instanceof Uint8Array) this.#byteArray(value);
    else this.#object(value as Record<string, unknown>);
  }

  #object(object: Record<string, unknown>): void {
    this.#byte(Binary.object);
    this.#unsigned(Object.keys(object).length);
    for (const key in object) {
      this.#unsigned(this.#numberOf(key) << 1);
      this.#value(object[key]);
    }
  }

  /** The table may list a key twice. In a small message, looking for repeats would cost more than it saves. */
  #numberOf(key: string): number {
    if (this.#keys.length < KEYS_OF_A_SMALL_MESSAGE) return this.#keys.push(key);
    if (!this.#keyNumbers.has(key)) this.#keyNumbers.set(key, this.#keys.push(key));
    return this.#keyNumbers.get(key) as number;
  }

  #number(number: number): void {
    if ((number | 0) === number) {
      this.#byte(Binary.int);
      this.#unsigned((number << 1) ^ (number >> 31));
      return;
    }
    this.#byte(Binary.float);
    this.#view.setFloat64(this.#position, number, true);
    this.#position += 8;
  }

  #byteArray(array: Uint8Array): void {
    for (const field of [
      Binary.typedArray,
      Binary.uint8Array,
      array.length,
      0,
      Binary.arrayBuffer,
      array.length,
      NOT_RESIZABLE,
    ]) {
      this.#unsigned(field);
    }
    this.bytes.set(array, this.#position);
    this.#position += array.length;
  }

  /** Latin-1 if every character fits in a byte, otherwise UTF-16. The low bit of the length says which. */
  #text(text: string): void {
    const { length } = text;
    const header = this.#position;
    this.#unsigned(length << 1);
    if (this.#narrowText(text)) {
      this.#position += length;
      return;
    }
    (this.bytes[header] as number) |= 1;
    for (let index = 0; index < length; index++, this.#position += 2) {
      this.#view.setUint16(this.#position, text.charCodeAt(index), true);
    }
  }

  #narrowText(text: string): boolean {
    const { bytes } = this;
    const start = this.#position;
    const isAscii =
      text.length > LONGEST_COPIED_TEXT &&
      encoder.encodeInto(text, bytes.subarray(start, start + text.length)).read === text.length;
    if (isAscii) return true;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code > 0xff) return false;
      bytes[start + index] = code;
    }
    return true;
  }

  /** LEB128. */
  #unsigned(number: number): void {
    let rest = number >>> 0;
    for (; rest >= 0x80; rest >>>= 7) this.#byte(rest | 0x80);
    this.#byte(rest);
  }

  #byte(byte: number): void {
    this.bytes[this.#position++] = byte;
  }
}
