import { concatBytes, utf8 } from '../encoding/bytes.ts';

/* As much of WebAssembly's binary format (core specification, chapter 5) as the engine's trampolines and meter need. */

export const HEADER = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
export const Section = { type: 1, import: 2, function: 3, global: 6, export: 7, code: 10 } as const;
export const Kind = { function: 0, table: 1, memory: 2, global: 3 } as const;
export const Type = { i32: 0x7f, i64: 0x7e, function: 0x60, nothing: 0x40 } as const;
export const Op = {
  unreachable: 0x00,
  block: 0x02,
  loop: 0x03,
  if: 0x04,
  end: 0x0b,
  branch: 0x0c,
  return: 0x0f,
  call: 0x10,
  select: 0x1b,
  localGet: 0x20,
  localSet: 0x21,
  localTee: 0x22,
  globalGet: 0x23,
  globalSet: 0x24,
  constant: 0x41,
  constant64: 0x42,
  isAbove: 0x4b,
  isBelow64: 0x53,
  add: 0x6a,
  shiftRight: 0x76,
  subtract64: 0x7d,
  widen: 0xad,
  extended: 0xfc,
} as const;
const [LOAD, STORE, WORD_ALIGNED] = [0x28, 0x36, 2];

/** LEB128. */
export const unsigned = (number: number): number[] =>
  number < 0x80 ? [number] : [(number & 0x7f) | 0x80, ...unsigned(number >>> 7)];

/** Signed LEB128, of a number that is not negative. */
export const signed = (number: number): number[] =>
  number < 0x40 ? [number] : [(number % 0x80) | 0x80, ...signed(Math.floor(number / 0x80))];

export const sized = (bytes: readonly number[]): number[] => [...unsigned(bytes.length), ...bytes];
export const name = (text: string): number[] => sized([...utf8(text)]);
export const section = (id: number, items: readonly number[][]): number[] => [
  id,
  ...sized([...unsigned(items.length), ...items.flat()]),
];

export const load = (address: number): number[] => [Op.constant, 0, LOAD, WORD_ALIGNED, ...unsigned(address)];
export const store = (address: number, value: readonly number[]): number[] => [
  ...[Op.constant, 0, ...value],
  ...[STORE, WORD_ALIGNED, ...unsigned(address)],
];

/** Reads a part of a module from its start. */
export class Cursor {
  constructor(
    private readonly bytes: Uint8Array,
    public position = 0,
  ) {}

  byte(): number {
    return this.bytes[this.position++] as number;
  }

  unsigned(): number {
    const byte = this.byte();
    return byte < 0x80 ? byte : (byte & 0x7f) + this.unsigned() * 0x80;
  }

  /** Bytes that follow their own count. */
  sized(): Uint8Array {
    const length = this.unsigned();
    this.position += length;
    return this.bytes.subarray(this.position - length, this.position);
  }

  /** Items that follow their own count. */
  list<Item>(read: (cursor: Cursor) => Item): Item[] {
    return Array.from({ length: this.unsigned() }, () => read(this));
  }
}

/** LEB128 may be padded, so a size can be filled in once it is known. */
const SIZE_BYTES = 3;

/** Writes a part of a module into one buffer, which is far faster than joining its thousands of pieces. */
export class Writer {
  readonly #bytes: Uint8Array;
  #position = 0;

  constructor(capacity: number) {
    this.#bytes = new Uint8Array(capacity);
  }

  get written(): Uint8Array {
    return this.#bytes.subarray(0, this.#position);
  }

  put(bytes: ArrayLike<number>): void {
    this.#bytes.set(bytes, this.#position);
    this.#position += bytes.length;
  }

  unsigned(number: number): void {
    this.put(unsigned(number));
  }

  /** Puts the count of the bytes that `write` writes in front of them. */
  sized(write: () => void): void {
    const start = this.#position;
    this.#position += SIZE_BYTES;
    write();
    const size = this.#position - start - SIZE_BYTES;
    this.#bytes.set([(size & 0x7f) | 0x80, ((size >> 7) & 0x7f) | 0x80, size >> 14], start);
  }
}

/** A cursor at the size of one of a module's sections. */
function seek(module: Uint8Array, id: number): Cursor {
  const cursor = new Cursor(module, HEADER.length);
  while (cursor.unsigned() !== id) cursor.sized();
  return cursor;
}

export const sectionOf = (module: Uint8Array, id: number): Cursor => new Cursor(seek(module, id).sized());

/** A copy of a module, with the contents of one section changed. */
export function withSection(
  module: Uint8Array,
  id: number,
  change: (contents: Uint8Array) => Uint8Array,
): Uint8Array<ArrayBuffer> {
  const cursor = seek(module, id);
  const before = module.subarray(0, cursor.position);
  const contents = change(cursor.sized());
  return concatBytes(before, Uint8Array.from(unsigned(contents.length)), contents, module.subarray(cursor.position));
}

/** A section's contents, with more items at the end. */
export function appended(contents: Uint8Array, ...items: readonly number[][]): Uint8Array {
  const cursor = new Cursor(contents);
  const count = Uint8Array.from(unsigned(cursor.unsigned() + items.length));
  return concatBytes(count, contents.subarray(cursor.position), Uint8Array.from(items.flat()));
}
