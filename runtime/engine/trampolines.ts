import { Malloc, Runtime, Scratch } from './layout.ts';
import type { Native } from './locale-methods.ts';
import { HEADER, Kind, load, name, Op, Section, section, sized, store, Type } from './wasm-format.ts';

/*
 * QuickJS calls its allocator, its hooks and its built-in methods through function pointers. A pointer is a place in
 * the module's table, which takes only WebAssembly functions: this small module supplies them.
 */

const { i32, i64 } = Type;
const FUNCTIONS = [
  { id: 'malloc', takes: [i32, i32], gives: [i32] },
  { id: 'realloc', takes: [i32, i32, i32], gives: [i32] },
  { id: 'track', takes: [i32, i64, i64, i32, i32], gives: [] },
  { id: 'getOwnProperty', takes: [i32, i32, i64, i32], gives: [i32] },
  { id: 'localeMethod', takes: [i32, i64, i32, i32, i32], gives: [i64] },
];

const [top, highest] = [load(Malloc.top), load(Scratch.highestTop)];
const RAISE_MARK = store(Scratch.highestTop, [...top, ...highest, ...top, ...highest, Op.isAbove, Op.select]);
const NO_LOCALS = 0;
const ANY_SIZE = [0, 0];

/** Each export calls the import of the same name, and then notes how high the heap stands. */
const TRAMPOLINES = new WebAssembly.Module(
  Uint8Array.from([
    ...HEADER,
    ...section(
      Section.type,
      FUNCTIONS.map(({ takes, gives }) => [Type.function, ...sized(takes), ...sized(gives)]),
    ),
    ...section(Section.import, [
      ...FUNCTIONS.map(({ id }, index) => [...name('engine'), ...name(id), Kind.function, index]),
      [...name('engine'), ...name('memory'), Kind.memory, ...ANY_SIZE],
    ]),
    ...section(
      Section.function,
      FUNCTIONS.map((_, index) => [index]),
    ),
    ...section(
      Section.export,
      FUNCTIONS.map(({ id }, index) => [...name(id), Kind.function, FUNCTIONS.length + index]),
    ),
    ...section(
      Section.code,
      FUNCTIONS.map(({ takes }, index) =>
        sized([NO_LOCALS, ...takes.flatMap((_, local) => [Op.localGet, local]), Op.call, index, ...RAISE_MARK, Op.end]),
      ),
    ),
  ]),
);

/** The host's functions, with the C signatures that QuickJS calls them by. A value is passed whole, as 64 bits. */
interface HostFunctions {
  /** Called for a rejected promise, and again with `isHandled` if the promise gets a handler later. */
  track(context: number, promise: bigint, reason: bigint, isHandled: number): void;
  getOwnProperty(context: number, descriptor: number, object: bigint, atom: number): number;
  localeMethod: Native;
}

/** The pointers come out the same in every instance, so images can hold them. */
export function attachTrampolines(
  table: WebAssembly.Table,
  memory: WebAssembly.Memory,
  runtime: number,
  functions: HostFunctions,
): { getOwnProperty: number; localeMethod: number } {
  const fields = new Int32Array(memory.buffer, runtime);
  const [malloc, realloc] = [Runtime.malloc, Runtime.realloc].map((field) => table.get(fields[field >> 2] as number));
  const { exports } = new WebAssembly.Instance(TRAMPOLINES, { engine: { malloc, realloc, memory, ...functions } });
  fields[Runtime.malloc >> 2] = table.grow(1, exports.malloc);
  fields[Runtime.realloc >> 2] = table.grow(1, exports.realloc);
  fields[Runtime.rejectionTracker >> 2] = table.grow(1, exports.track);
  return { getOwnProperty: table.grow(1, exports.getOwnProperty), localeMethod: table.grow(1, exports.localeMethod) };
}
