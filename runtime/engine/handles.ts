import { utf8 } from '../encoding/bytes.ts';
import { GuestError, NO_MEMORY } from './faults.ts';
import type { HeapReader } from './heap-reader.ts';
import type { HeapView } from './heap-view.ts';
import { InputWriter } from './input-writer.ts';
import { MEMORY_BYTES, Scratch, Tag } from './layout.ts';
import { Cost } from './meter.ts';
import type { QuickJs } from './quickjs.ts';

const STRICT = 1 << 3;

/**
 * Makes, calls and frees values through QuickJS's C interface. A handle is the address of a value. It may hold an
 * exception, or be 0 if the heap was too full even for the handle: `checked` throws in both cases.
 */
export class Handles {
  /** A result that the guest needed was dropped for lack of memory, so its turn must fail. */
  hasLostWork = false;
  readonly #writer: InputWriter;
  /** Made before any image is taken, and so the same in all of them. */
  readonly #input: number;

  constructor(
    private readonly c: QuickJs,
    private readonly heap: HeapView,
    private readonly reader: HeapReader,
  ) {
    this.#writer = new InputWriter(heap.bytes.subarray(Scratch.input));
    this.#input = c._QTS_NewArrayBuffer(heap.context, Scratch.input, MEMORY_BYTES - Scratch.input);
  }

  evaluate(code: string, file = 'midge'): number {
    const source = utf8(`${code}\0`);
    this.heap.bytes.set(source, Scratch.input);
    this.heap.bytes.set(utf8(`${file}\0`), Scratch.fileName);
    return this.c._QTS_Eval(this.heap.context, Scratch.input, source.length - 1, Scratch.fileName, 0, STRICT);
  }

  call(callee: number, argument: number): number {
    this.heap.setWord(Scratch.argumentPointers, argument);
    return this.c._QTS_Call(this.heap.context, callee, this.c._QTS_GetUndefined(), 1, Scratch.argumentPointers);
  }

  /** Up to eight arguments. */
  apply(callee: number, args: readonly number[]): number {
    const { c, heap } = this;
    heap.words.set(args, Scratch.argumentPointers >> 2);
    return c._QTS_Call(heap.context, callee, c._QTS_GetUndefined(), args.length, Scratch.argumentPointers);
  }

  /** Calls a function that is given as source text. */
  callSource(source: string, argument: number): number {
    const callee = this.evaluate(source);
    if (this.hasFailed(callee)) return callee;
    const result = this.call(callee, argument);
    this.free(callee);
    return result;
  }

  /** Copies plain data into the heap. */
  from(value: unknown): number {
    this.heap.meter.charge(this.#writer.write(value) * Cost.byte);
    return this.c._QTS_bjson_decode(this.heap.context, this.#input);
  }

  hasFailed(handle: number): boolean {
    return handle === 0 || this.heap.tag(handle) === Tag.exception;
  }

  checked(handle: number): number {
    if (!this.hasFailed(handle)) return handle;
    const thrown = handle && this.c._QTS_ResolveException(this.heap.context, handle);
    throw new GuestError(thrown ? this.reader.readThrown(thrown) : NO_MEMORY);
  }

  /** Frees a handle and puts its value, or its exception, in a slot that holds nothing that needs freeing. */
  moveTo(slot: number, handle: number): void {
    this.hasLostWork ||= handle === 0;
    const source = handle || this.c._QTS_GetUndefined();
    this.heap.bytes.copyWithin(slot, source, source + 8);
    this.c._free(handle);
  }

  free(handle: number): void {
    this.c._QTS_FreeValuePointer(this.heap.context, handle);
  }
}
