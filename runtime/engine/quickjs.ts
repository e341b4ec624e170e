import loadModule from '@jitl/quickjs-wasmfile-release-sync/emscripten-module';
import { Import, MEMORY_BYTES, STACK_POINTER_EXPORT, TM_GMTOFF } from './layout.ts';

/** WASI's `ENOSYS`. */
const NOT_SUPPORTED = 52;

/** The C functions that Midge calls, from quickjs-emscripten's interface.c. Every pointer is a number. */
export interface QuickJs {
  _malloc(size: number): number;
  _free(pointer: number): void;
  _QTS_NewRuntime(): number;
  _QTS_NewContext(runtime: number, intrinsics: number): number;
  _QTS_RuntimeSetMaxStackSize(runtime: number, bytes: number): void;
  _QTS_RuntimeEnableInterruptHandler(runtime: number): void;
  _QTS_GetUndefined(): number;
  _QTS_NewObject(context: number): number;
  _QTS_NewArrayBuffer(context: number, data: number, length: number): number;
  _QTS_NewFunction(context: number, name: number, length: number, isConstructor: number, id: number): number;
  _QTS_Eval(context: number, code: number, length: number, file: number, detectModule: number, flags: number): number;
  _QTS_Call(context: number, callee: number, receiver: number, count: number, argumentPointers: number): number;
  _QTS_ResolveException(context: number, result: number): number;
  _QTS_FreeValuePointer(context: number, value: number): void;
  _QTS_IsJobPending(runtime: number): number;
  _QTS_ExecutePendingJob(runtime: number, most: number, lastContext: number): number;
  _QTS_bjson_decode(context: number, arrayBuffer: number): number;
}

/** Everything that QuickJS can ask of the host. */
export interface Callbacks {
  /** @returns a pointer to the result, or 0 for `undefined` */
  callHost(argumentSlots: number): number;
  shouldInterrupt(): boolean;
  allocationFailed(stackPointer: number): void;
  now(): number;
}

export interface Instantiated {
  readonly c: QuickJs;
  readonly memory: WebAssembly.Memory;
  readonly table: WebAssembly.Table;
  readonly fuel: WebAssembly.Global;
}

/**
 * Starts quickjs-emscripten's engine without its wrapper of handles, which neither checks allocations nor
 * survives having its heap swapped. The memory is large, but only pages that are touched take RAM.
 */
export async function instantiate(wasm: WebAssembly.Module, callbacks: Callbacks): Promise<Instantiated> {
  const pages = MEMORY_BYTES / 65_536;
  const wasmMemory = new WebAssembly.Memory({ initial: pages, maximum: pages });
  const ignore = (): void => undefined;
  const load = loadModule as unknown as (options: object) => Promise<QuickJs>;
  let exports: WebAssembly.Exports = {};
  const c = await load({
    wasmMemory,
    print: ignore,
    printErr: ignore,
    instantiateWasm(imports: { a: WebAssembly.ModuleImports }, done: (instance: WebAssembly.Instance) => void) {
      Object.assign(imports.a, {
        [Import.callFunction]: (_context: number, _receiver: number, _count: number, slots: number) =>
          callbacks.callHost(slots),
        // Otherwise the host's path and language would be copied into every heap.
        [Import.environSizes]: () => NOT_SUPPORTED,
        [Import.shouldInterrupt]: () => Number(callbacks.shouldInterrupt()),
        [Import.resizeHeap]: () => {
          callbacks.allocationFailed((exports[STACK_POINTER_EXPORT] as () => number)());
          return 0;
        },
        [Import.now]: () => callbacks.now(),
        // QuickJS reads only the offset from UTC, and the host's zone must not show.
        [Import.localtime]: (_time: bigint, fields: number) =>
          new DataView(wasmMemory.buffer).setInt32(fields + TM_GMTOFF, 0),
        [Import.tzset]: ignore,
        [Import.freeHostRef]: ignore,
      });
      WebAssembly.instantiate(wasm, imports).then((instance) => {
        exports = instance.exports;
        done(instance);
      });
    },
  });
  return { c, memory: wasmMemory, table: exports.table as WebAssembly.Table, fuel: exports.fuel as WebAssembly.Global };
}
