import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

export const NOW = 1234;
const PAGES = 512;
/** Ends an experiment that sends QuickJS into an endless loop. */
const FUEL_FOR_A_TRIAL = 10n ** 9n;

export const range = (from, to, step = 4) =>
  Array.from({ length: Math.ceil((to - from) / step) }, (_, index) => from + index * step);

/** The lowest offset that passes a test. */
export const offsetWhere = (test, end = 64, step = 4) => range(0, end, step).find(test);

/** A build of QuickJS to experiment on. It relies on the C interface alone. */
export class Specimen {
  static async start(folder, wasm) {
    const { default: load } = await import(pathToFileURL(resolve(join(folder, 'dist/emscripten-module.mjs'))));
    const specimen = new Specimen();
    const wasmMemory = new WebAssembly.Memory({ initial: PAGES, maximum: PAGES });
    specimen.c = await load({
      wasmMemory,
      printErr() {},
      instantiateWasm(imports, done) {
        specimen.importSources = Object.entries(imports.a).map(([name, value]) => [name, String(value)]);
        imports.a[specimen.importMatching(/=>Date\.now\(\)$/)] = () => NOW;
        WebAssembly.instantiate(wasm, imports).then((instance) => {
          specimen.exports = instance.exports;
          done(instance);
        });
        return {};
      },
    });
    specimen.bytes = Buffer.from(wasmMemory.buffer);
    return specimen;
  }

  importMatching = (pattern) => this.importSources.find(([, source]) => pattern.test(source))?.[0];

  /** Each gives NaN outside the memory, so that any word can be tried as a pointer. */
  word = (address) => (address >= 0 && address <= this.bytes.length - 4 ? this.bytes.readInt32LE(address) : Number.NaN);
  half = (address) => (address >= 0 ? this.bytes.readUInt16LE(address) : Number.NaN);
  byte = (address) => this.bytes[address] ?? Number.NaN;

  /** How many arguments the function behind a pointer takes. */
  arity = (pointer) =>
    pointer > 0 && pointer < this.exports.table.length ? this.exports.table.get(pointer).length : 0;

  /** @returns the handle of the result, which is never freed */
  evaluate = (code) => {
    this.context ??= this.c._QTS_NewContext(this.runtime, 0);
    const text = this.c._malloc(Buffer.byteLength(code) + 1);
    const length = this.bytes.write(`${code}\0`, text) - 1;
    return this.c._QTS_Eval(this.context, text, length, text + length, 0, 0);
  };

  /** The address of the object or the string that an expression gives, or its value if it is an integer or a boolean. */
  payload = (code) => this.word(this.evaluate(`(${code})`));
  tag = (code) => this.word(this.evaluate(code) + 4);

  get runtime() {
    this.createdRuntime ??= this.c._QTS_NewRuntime();
    return this.createdRuntime;
  }

  /** The addresses of the words that `work` changes. */
  changedBy(work, from, to) {
    const before = Buffer.from(this.bytes.subarray(from, to));
    work();
    return range(from, to).filter((address) => this.word(address) !== before.readInt32LE(address - from));
  }

  /** Runs `work` and undoes it. A trap gives `undefined`. */
  trying(work) {
    const top = this.c._malloc(64 * 1024) + 1024 * 1024;
    const [memory, fuel] = [Buffer.from(this.bytes.subarray(0, top)), this.exports.fuel.value];
    this.exports.fuel.value = FUEL_FOR_A_TRIAL;
    try {
      return work();
    } catch {
      return undefined;
    } finally {
      memory.copy(this.bytes);
      this.exports.fuel.value = fuel;
      this.c._free(top - 1024 * 1024);
    }
  }
}

/** Emscripten minifies names, so an import is known by its source text and an export by what it returns. */
export function deriveGlue({ importMatching, importSources, exports }, derive) {
  const patterns = {
    callFunction: /callbacks\.callFunction/,
    shouldInterrupt: /callbacks\.shouldInterrupt/,
    freeHostRef: /callbacks\.freeHostRef/,
    environSizes: />>2\]=\w+\.length;/,
    resizeHeap: /\.grow\(/,
    now: /=>Date\.now\(\)$/,
    localtime: /getSeconds/,
    tzset: /UTC\$\{/,
  };
  for (const [key, pattern] of Object.entries(patterns)) derive(`Import.${key}`, () => importMatching(pattern));
  derive('TM_GMTOFF', () => Number(/\+(\d+)>>2\]=\s*-\(60\*/.exec(importSources.join())[1]));
  // It is the last export, and takes no arguments.
  derive('STACK_POINTER_EXPORT', () =>
    Object.keys(exports).findLast((name) => exports[name].length === 0 && exports[name].call?.() % 16 === 0),
  );
}
