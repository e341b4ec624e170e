import { utf8 } from '../encoding/bytes.ts';

/* As much of WebAssembly's binary format (core specification, chapter 5) as the engine's probes need. */

export const HEADER = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
export const Section = { type: 1, import: 2, function: 3, export: 7, code: 10 } as const;
export const Kind = { function: 0, table: 1, memory: 2 } as const;
export const Type = { i32: 0x7f, i64: 0x7e, function: 0x60 } as const;
export const Op = { end: 0x0b, call: 0x10, select: 0x1b, localGet: 0x20, constant: 0x41, isAbove: 0x4b } as const;
const [LOAD, STORE, WORD_ALIGNED] = [0x28, 0x36, 2];

/** LEB128. */
const unsigned = (number: number): number[] =>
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

/** A copy of a module that has one more export. */
export function withExport(module: Uint8Array, entry: readonly number[]): Uint8Array<ArrayBuffer> {
  let position = HEADER.length;
  const read = (): number => {
    const byte = module[position++] as number;
    return byte < 0x80 ? byte : (byte & 0x7f) + read() * 0x80;
  };
  while (read() !== Section.export) position = read() + position;
  const start = position;
  const end = read() + position;
  const exports = sized([...unsigned(read() + 1), ...module.subarray(position, end), ...entry]);
  const result = new Uint8Array(start + exports.length + module.length - end);
  result.set(module.subarray(0, start));
  result.set(exports, start);
  result.set(module.subarray(end), start + exports.length);
  return result;
}
