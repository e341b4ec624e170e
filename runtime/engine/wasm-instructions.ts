import { Cursor, Op } from './wasm-format.ts';

/* WebAssembly's instructions (core specification, section 5.4): as many as the pinned build of QuickJS may use. */

const [MEMORY_COPY, MEMORY_FILL, LAST_TRUNCATION] = [10, 11, 7];
const [BRANCH_TABLE, FLOAT_32, FLOAT_64] = [0x0e, 0x43, 0x44];

/** How many LEB128 numbers follow each opcode, from the first to the last of a range. */
const RANGES = [
  [0x00, 0x01, 0],
  [0x02, 0x04, 1],
  [0x05, 0x05, 0],
  [0x0b, 0x0b, 0],
  [0x0c, 0x0d, 1],
  [0x0f, 0x0f, 0],
  [0x10, 0x10, 1],
  [0x11, 0x11, 2],
  [0x1a, 0x1b, 0],
  [0x20, 0x24, 1],
  [0x28, 0x3e, 2],
  [0x3f, 0x42, 1],
  [0x45, 0xc4, 0],
] as const;
const NUMBERS_AFTER = new Int8Array(256).fill(-1);
for (const [first, last, count] of RANGES) NUMBERS_AFTER.fill(count, first, last + 1);

/** A call, a load or a store, or arithmetic on 64-bit floats. */
export const isCostly = (opcode: number): boolean =>
  opcode === 0x10 || opcode === 0x11 || (opcode >= 0x28 && opcode <= 0x3e) || (opcode >= 0x99 && opcode <= 0xa6);

/** A quotient or remainder of 64-bit integers. */
export const isLongDivision = (opcode: number): boolean => opcode >= 0x7f && opcode <= 0x82;

/** Whether the instruction there copies or fills memory. */
export const isBulk = (code: Uint8Array, at: number): boolean =>
  code[at] === Op.extended && (code[at + 1] === MEMORY_COPY || code[at + 1] === MEMORY_FILL);

/** Where the instruction that starts at `at` ends. */
export function instructionEnd(code: Uint8Array, at: number): number {
  const opcode = code[at] as number;
  const count = NUMBERS_AFTER[opcode] as number;
  if (count >= 0) return afterNumbers(code, at + 1, count);
  if (opcode === FLOAT_32) return at + 5;
  if (opcode === FLOAT_64) return at + 9;
  if (opcode === BRANCH_TABLE) return afterNumbers(code, at + 1, new Cursor(code, at + 1).unsigned() + 2);
  if (isBulk(code, at)) return afterNumbers(code, at + 2, code[at + 1] === MEMORY_COPY ? 2 : 1);
  if (opcode === Op.extended && (code[at + 1] as number) <= LAST_TRUNCATION) return at + 2;
  throw new Error(`The meter does not know instruction 0x${opcode.toString(16)}.`);
}

function afterNumbers(code: Uint8Array, start: number, count: number): number {
  let end = start;
  for (let left = count; left > 0; end++) if ((code[end] as number) < 0x80) left--;
  return end;
}
