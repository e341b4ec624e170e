import type { Handles } from './handles.ts';
import type { HeapView } from './heap-view.ts';
import { ClassId, FunctionEntry, Scratch, Tag } from './layout.ts';
import { Cost } from './meter.ts';

/** A C function of QuickJS. A value is passed whole, as 64 bits. */
export type Native = (context: number, receiver: bigint, count: number, slots: number, magic: number) => bigint;

const METHODS = [
  ['Date', ClassId.date, 'toLocaleString'],
  ['Date', ClassId.date, 'toLocaleDateString'],
  ['Date', ClassId.date, 'toLocaleTimeString'],
  ['Number', ClassId.number, 'toLocaleString'],
  ['String', ClassId.string, 'toLocaleUpperCase'],
  ['String', ClassId.string, 'toLocaleLowerCase'],
  ['String', ClassId.string, 'localeCompare'],
  ['Array', ClassId.array, 'toLocaleString'],
  ['TypedArray', ClassId.uint8Array, 'toLocaleString'],
  // It inherits the method of all objects.
  ['BigInt', ClassId.object, 'toLocaleString'],
] as const;

/**
 * QuickJS has `toLocaleString` and its kin, but ignores their locale and options. It makes each method on first use,
 * from an entry in static memory. Those entries are pointed here, which takes no heap.
 */
export class LocaleMethods {
  readonly #originals: { readonly native: Native; readonly magic: number }[] = [];
  readonly #view: DataView;

  /** @param format the slot of the prelude's `formatForLocale` */
  constructor(
    private readonly heap: HeapView,
    private readonly handles: Handles,
    private readonly format: number,
  ) {
    this.#view = new DataView(heap.bytes.buffer);
  }

  /** @param pointer to `call` */
  attach(table: WebAssembly.Table, pointer: number): void {
    const { heap } = this;
    heap.setSlot(Scratch.undefined, 0, Tag.undefined);
    for (const [index, [, classId, key]] of METHODS.entries()) {
      const entry = heap.functionEntry(heap.classPrototype(classId), key);
      const native = table.get(heap.word(entry + FunctionEntry.pointer));
      this.#originals.push({ native, magic: this.#view.getInt16(entry + FunctionEntry.magic, true) });
      this.#view.setInt16(entry + FunctionEntry.magic, index, true);
      this.#view.setUint8(entry + FunctionEntry.signature, FunctionEntry.takesMagic);
      this.#view.setInt32(entry + FunctionEntry.pointer, pointer, true);
    }
  }

  /** Leaves a call with no locale and no options to QuickJS, and hands any other to the prelude. */
  call(context: number, receiver: bigint, count: number, slots: number, index: number): bigint {
    const { heap, handles } = this;
    heap.meter.charge(Cost.lookup);
    const [owner, , key] = METHODS[index] as (typeof METHODS)[number];
    const first = key === 'localeCompare' ? 1 : 0;
    const slotOf = (argument: number): number => (argument < count ? slots + argument * 8 : Scratch.undefined);
    const [locales, options] = [slotOf(first), slotOf(first + 1)];
    const isGiven =
      heap.tag(options) !== Tag.undefined || (heap.tag(locales) !== Tag.undefined && heap.tag(locales) !== Tag.null);
    this.#view.setBigInt64(Scratch.value, receiver, true);
    const isBigInt = heap.tag(Scratch.value) === Tag.bigInt || heap.tag(Scratch.value) === Tag.shortBigInt;
    if (!isGiven || (owner === 'BigInt' && !isBigInt)) {
      const { native, magic } = this.#originals[index] as { native: Native; magic: number };
      return native(context, receiver, count, slots, magic);
    }
    const method = handles.from(`${owner}.${key}`);
    const other = first ? slotOf(0) : Scratch.undefined;
    const isMade = !handles.hasFailed(method);
    const result = isMade ? handles.apply(this.format, [method, Scratch.value, other, locales, options]) : method;
    if (isMade) handles.free(method);
    handles.moveTo(Scratch.value, result);
    return this.#view.getBigInt64(Scratch.value, true);
  }
}
