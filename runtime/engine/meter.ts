import { concatBytes } from '../encoding/bytes.ts';
import { appended, Cursor, Op, Section, Type, unsigned, withSection } from './wasm-format.ts';

/*
 * A browser cannot stop running code from outside, short of ending its whole Worker. So QuickJS is given a meter: every
 * call, every round of a loop and every bulk copy burns fuel, and when none is left it asks the host for more. Then no
 * built-in can run for long without the host being able to throw.
 */

/** The meter calls the interrupt handler with this, which is no runtime's address. A new import would renumber all. */
export const REFUEL = 0;
const INTERRUPT_HANDLER = 7;
/** 32 bytes of a bulk copy burn one unit. */
const BYTES_A_UNIT_LOG2 = 5;

const [MEMORY_COPY, MEMORY_FILL, LAST_TRUNCATION] = [10, 11, 7];
const MUTABLE_ZERO = [Type.i32, 1, Op.constant, 0, Op.end];

interface Charges {
  readonly step: Uint8Array;
  /** Goes before an instruction whose last operand is a length. */
  readonly bulk: Uint8Array;
}

export function withMeter(wasmFile: Uint8Array): Uint8Array {
  let firstFree = 0;
  const withGlobals = withSection(wasmFile, Section.global, (globals) => {
    firstFree = new Cursor(globals).unsigned();
    return appended(globals, MUTABLE_ZERO, MUTABLE_ZERO);
  });
  const charges = chargesOn(unsigned(firstFree), unsigned(firstFree + 1));
  return withSection(withGlobals, Section.code, (code) => {
    const cursor = new Cursor(code);
    const bodies = Array.from({ length: cursor.unsigned() }, () => metered(cursor.sized(), charges));
    const parts = bodies.flatMap((body) => [Uint8Array.from(unsigned(body.length)), body]);
    return concatBytes(Uint8Array.from(unsigned(bodies.length)), ...parts);
  });
}

function chargesOn(fuel: readonly number[], length: readonly number[]): Charges {
  const burn = (amount: readonly number[]): number[] => [
    ...[Op.globalGet, ...fuel, ...amount, Op.subtract, Op.globalSet, ...fuel],
    ...[Op.globalGet, ...fuel, Op.constant, 0, Op.isAtMost, Op.if, Type.nothing],
    ...[Op.constant, REFUEL, Op.call, INTERRUPT_HANDLER, Op.globalSet, ...fuel, Op.end],
  ];
  const units = [Op.globalGet, ...length, Op.constant, BYTES_A_UNIT_LOG2, Op.shiftRight];
  return {
    step: Uint8Array.from(burn([Op.constant, 1])),
    bulk: Uint8Array.from([Op.globalSet, ...length, ...burn(units), Op.globalGet, ...length]),
  };
}

function metered(body: Uint8Array, { step, bulk }: Charges): Uint8Array {
  const cursor = new Cursor(body);
  const parts: Uint8Array[] = [];
  let copied = 0;
  const insert = (charge: Uint8Array, position: number): void => {
    parts.push(body.subarray(copied, position), charge);
    copied = position;
  };
  // The locals: pairs of a count and a type.
  skipNumbers(cursor, 2 * cursor.unsigned());
  insert(step, cursor.position);
  while (!cursor.isAtEnd) {
    const start = cursor.position;
    const opcode = cursor.byte();
    if (opcode !== Op.extended) skipImmediates(cursor, opcode);
    else if (skipExtended(cursor)) insert(bulk, start);
    if (opcode === Op.loop) insert(step, cursor.position);
  }
  return concatBytes(...parts, body.subarray(copied));
}

/** Core specification, section 5.4: as many instructions as the pinned build may use. */
function skipImmediates(cursor: Cursor, opcode: number): void {
  const isIn = (first: number, last: number): boolean => opcode >= first && opcode <= last;
  if (isIn(0x45, 0xc4) || isIn(0x00, 0x01) || isIn(0x1a, 0x1b) || [0x05, 0x0b, 0x0f].includes(opcode)) return;
  if (isIn(0x02, 0x04) || isIn(0x0c, 0x0d) || isIn(0x20, 0x24) || isIn(0x3f, 0x42) || opcode === 0x10)
    skipNumbers(cursor, 1);
  else if (isIn(0x28, 0x3e) || opcode === 0x11) skipNumbers(cursor, 2);
  else if (opcode === 0x0e) skipNumbers(cursor, cursor.unsigned() + 1);
  else if (isIn(0x43, 0x44)) cursor.position += opcode === 0x43 ? 4 : 8;
  else throw unknown(opcode);
}

/** @returns whether it was a bulk copy or fill */
function skipExtended(cursor: Cursor): boolean {
  const opcode = cursor.unsigned();
  if (opcode <= LAST_TRUNCATION) return false;
  if (opcode !== MEMORY_COPY && opcode !== MEMORY_FILL) throw unknown(Op.extended);
  skipNumbers(cursor, opcode === MEMORY_COPY ? 2 : 1);
  return true;
}

function skipNumbers(cursor: Cursor, count: number): void {
  for (let left = count; left > 0; left--) cursor.unsigned();
}

const unknown = (opcode: number): Error => new Error(`The meter does not know instruction 0x${opcode.toString(16)}.`);
