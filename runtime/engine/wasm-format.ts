import { concatBytes, utf8 } from '../encoding/bytes.ts';

/* As much of WebAssembly's binary format (core specification, chapter 5) as the engine's probes and meter need. */

export const HEADER = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
export const Section = { type: 1, import: 2, function: 3, global: 6, export: 7, code: 10 } as const;
export const Kind = { function: 0, table: 1, memory: 2 } as const;
export const Type = { i32: 0x7f, i64: 0x7e, function: 0x60, nothing: 0x40 } as const;
export const Op = {
  loop: 0x03,
  if: 0x04,
  end: 0x0b,
  call: 0x10,
  select: 0x1b,
  localGet: 0x20,
  globalGet: 0x23,
  globalSet: 0x24,
  constant: 0x41,
  isAbove: 0x4b,
  isAtMost: 0x4c,
  subtract: 0x6b,
  shiftRight: 0x76,
  extended: 0xfc,
} as const;
const [LOAD, STORE, WORD_ALIGNED] = [0x28, 0x36, 2];

/** LEB128. */
export const unsigned = (number: number): number[] =>
  number < 0x80 ? [number] : [(number & 0x7f) | 0x80, ...unsigned(number >>> 7)];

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
  position = 0;

  constructor(private readonly bytes: Uint8Array) {}

  get isAtEnd(): boolean {
    return this.position >= this.bytes.length;
  }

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
}

/** A copy of a module, with the contents of one section changed. */
export function withSection(
  module: Uint8Array,
  id: number,
  change: (contents: Uint8Array) => Uint8Array,
): Uint8Array<ArrayBuffer> {
  const cursor = new Cursor(module);
  cursor.position = HEADER.length;
  while (cursor.unsigned() !== id) cursor.sized();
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
