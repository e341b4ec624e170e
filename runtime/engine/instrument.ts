import { FULL_TANK } from './meter.ts';
import {
  appended,
  Cursor,
  Kind,
  name,
  Op,
  Section,
  sectionOf,
  signed,
  Type,
  unsigned,
  Writer,
  withSection,
} from './wasm-format.ts';
import { instructionEnd, isBulk, isCostly, isLongDivision } from './wasm-instructions.ts';

/*
 * Rewrites QuickJS's WebAssembly so that every call, every round of a loop and every bulk copy burns fuel, and the code
 * traps once there is none. So no built-in can run for ever, and the same work always costs the same.
 *
 * A call or a round costs the loads, stores, calls and floating-point operations in its code, up to a cap, since long
 * code is mostly branches that are not taken. A 64-bit division costs as much as a round.
 */

const CALL = { base: 4, cap: 20 };
const ROUND_CAP = 8;
const BYTES_A_UNIT_LOG2 = 4;
/** A loop runs up a tally in a local, which is much faster than a global, and pays it at this size or on return. */
const LARGEST_TALLY = 8000;
/** The build has one global of its own, the stack pointer. */
const [FUEL, LENGTH] = [1, 2];

const burn = (amount: readonly number[]): number[] => [
  ...[Op.globalGet, FUEL, ...amount, Op.widen, Op.subtract64, Op.globalSet, FUEL],
  ...[Op.globalGet, FUEL, Op.constant64, 0, Op.isBelow64, Op.if, Type.nothing, Op.unreachable, Op.end],
];

/** Goes before an instruction whose last operand is a length. */
const BURN_FOR_BULK = [
  ...[Op.globalSet, LENGTH, ...burn([Op.globalGet, LENGTH, Op.constant, BYTES_A_UNIT_LOG2, Op.shiftRight])],
  ...[Op.globalGet, LENGTH],
];

interface Signature {
  readonly parameters: number;
  readonly result: number;
}

/** A place in a function where code goes in. */
type Site =
  | { readonly kind: 'round'; readonly at: number; cost: number }
  | { readonly kind: 'bulk'; readonly at: number }
  | { readonly kind: 'return'; readonly at: number; readonly depth: number };

/** It exports the `fuel`, a 64-bit global, and the `table` of function pointers, which the trampolines need. */
export function instrument(wasmFile: Uint8Array): Uint8Array<ArrayBuffer> {
  const signatures = signaturesIn(wasmFile);
  const fuel = [Type.i64, 1, Op.constant64, ...signed(FULL_TANK), Op.end];
  const length = [Type.i32, 1, Op.constant, 0, Op.end];
  const exported = [
    [...name('fuel'), Kind.global, FUEL],
    [...name('table'), Kind.table, 0],
  ];
  let module = withSection(wasmFile, Section.global, (globals) => appended(globals, fuel, length));
  module = withSection(module, Section.export, (exports) => appended(exports, ...exported));
  return withSection(module, Section.code, (code) => {
    const cursor = new Cursor(code);
    const writer = new Writer(2 * code.length);
    writer.unsigned(cursor.unsigned());
    for (const signature of signatures) writer.sized(() => rewrite(cursor.sized(), signature, writer));
    return writer.written;
  });
}

function signaturesIn(module: Uint8Array): Signature[] {
  const types = sectionOf(module, Section.type).list((cursor) => {
    cursor.byte();
    return { parameters: cursor.sized().length, result: cursor.sized()[0] ?? Type.nothing };
  });
  return sectionOf(module, Section.function).list((cursor) => types[cursor.unsigned()] as Signature);
}

/** The body goes inside a block, and each `return` becomes a jump to its end, where the tally is paid. */
function rewrite(body: Uint8Array, { parameters, result }: Signature, writer: Writer): void {
  const cursor = new Cursor(body);
  const groups = cursor.list(() => [cursor.unsigned(), cursor.byte()] as const);
  const tally = unsigned(groups.reduce((sum, [count]) => sum + count, parameters));
  const { cost, sites } = survey(body, cursor.position);
  const pay = burn([Op.localGet, ...tally]);
  const setTally = (value: number): number[] => [Op.constant, value, Op.localSet, ...tally];
  const addToTally = [
    ...[Op.localGet, ...tally, Op.add, Op.localTee, ...tally, Op.constant, ...signed(LARGEST_TALLY), Op.isAbove],
    ...[Op.if, Type.nothing, ...pay, ...setTally(0), Op.end],
  ];

  writer.unsigned(groups.length + 1);
  for (const [count, type] of [...groups, [1, Type.i32] as const]) writer.put([...unsigned(count), type]);
  writer.put([...setTally(Math.min(CALL.base + cost, CALL.cap)), Op.block, result]);
  let copied = cursor.position;
  for (const site of sites) {
    writer.put(body.subarray(copied, site.at));
    copied = site.at;
    if (site.kind === 'bulk') writer.put(BURN_FOR_BULK);
    else if (site.kind === 'round') {
      writer.put([Op.constant, Math.max(1, Math.min(site.cost, ROUND_CAP))]);
      writer.put(addToTally);
    } else {
      writer.put([Op.branch, ...unsigned(site.depth)]);
      copied++;
    }
  }
  writer.put(body.subarray(copied));
  writer.put(pay);
  writer.put([Op.end]);
}

/** @returns the cost of the code outside any loop, and the sites in order */
function survey(body: Uint8Array, start: number): { cost: number; sites: Site[] } {
  const found = { cost: 0, sites: [] as Site[] };
  /** For each open block, the function or loop that its code is charged to. */
  const payers: { cost: number }[] = [];
  let payer: { cost: number } = found;
  for (let at = start, end = at; at < body.length; at = end) {
    const opcode = body[at] as number;
    end = instructionEnd(body, at);
    if (opcode === Op.end) payer = payers.pop() ?? found;
    else if (opcode === Op.block || opcode === Op.if) payers.push(payer);
    else if (opcode === Op.loop) {
      const round: Site = { kind: 'round', at: end, cost: 0 };
      found.sites.push(round);
      payers.push(payer);
      payer = round;
    } else if (opcode === Op.return) found.sites.push({ kind: 'return', at, depth: payers.length });
    else if (isBulk(body, at)) found.sites.push({ kind: 'bulk', at });
    else if (isLongDivision(opcode)) found.sites.push({ kind: 'round', at, cost: ROUND_CAP });
    else if (isCostly(opcode)) payer.cost++;
  }
  return found;
}
