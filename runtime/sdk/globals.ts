import type { AddOn, Kernel } from './abi.ts';
import type { KernelContext } from './types.ts';

/*
 * Globals that ordinary packages expect. Like the prelude, each function here runs inside QuickJS from its source
 * text, and may refer to nothing outside itself.
 */

function createConsole([, , call]: Kernel): object {
  const show = (value: unknown): string => {
    if (value instanceof Error) return `${value}\n${value.stack}`.trimEnd();
    if (typeof value !== 'object') return String(value);
    try {
      return JSON.stringify(value, (_, part) => (part instanceof Map || part instanceof Set ? [...part] : part));
    } catch {
      return Object.prototype.toString.call(value);
    }
  };
  const format = (values: unknown[]): string => {
    const fill = (mark: string): string =>
      mark === '%%' ? '%' : values.length > 1 ? show(values.splice(1, 1)[0]) : mark;
    if (typeof values[0] === 'string' && values.length > 1) values[0] = values[0].replace(/%[sdifjoO%]/g, fill);
    return values.map(show).join(' ');
  };
  const console: Record<string, unknown> = {};
  for (const level of ['log', 'debug', 'info', 'warn', 'error']) {
    console[level] = (...values: unknown[]): unknown =>
      call('log', level, format(values).slice(0, 2000).toWellFormed());
  }
  return { console };
}

function createTimeouts([, , call, , waits, finish]: Kernel): object {
  const live: Record<number, number> = {};
  const arm = (repeats: boolean, run: (...args: unknown[]) => unknown, delay: unknown, ...args: unknown[]): number => {
    const wait = (id?: number): number => {
      const next = call('sleep', Math.max(0, Number(delay) || 0)) as number;
      const handle = id ?? next;
      if (repeats) live[handle] = next;
      waits[next] = () => {
        if (repeats) wait(handle);
        finish(0, run(...args));
      };
      return handle;
    };
    return wait();
  };
  const clear = (handle: number): void => {
    const wait = live[handle] ?? handle;
    if (waits[wait]) call('wake', wait);
    delete waits[wait];
    delete live[handle];
  };
  return {
    setTimeout: arm.bind(undefined, false),
    setInterval: arm.bind(undefined, true),
    clearTimeout: clear,
    clearInterval: clear,
  };
}

function createMicrotasks([, , , , , finish]: Kernel): object {
  return { queueMicrotask: (run: () => void): void => finish(0, Promise.resolve().then(run)) };
}

function createCrypto([, , call]: Kernel): object {
  const getRandomValues = (array: ArrayBufferView): ArrayBufferView => {
    const bytes = call('random', array.byteLength) as Uint8Array;
    new Uint8Array(array.buffer, array.byteOffset, array.byteLength).set(bytes);
    return array;
  };
  return { crypto: { getRandomValues } };
}

function createTextEncoder([, , call]: Kernel): object {
  class TextEncoder {
    readonly encoding = 'utf-8';
    encode(text: unknown = ''): Uint8Array {
      return call('encode', String(text).toWellFormed()) as Uint8Array;
    }
    encodeInto(text: string, target: Uint8Array): { read: number; written: number } {
      const bytes = this.encode(text);
      let written = Math.min(bytes.length, target.length);
      while ((bytes[written] ?? 0) >> 6 === 2) written--;
      target.set(bytes.subarray(0, written));
      return { read: (call('decode', bytes.subarray(0, written), { ignoreBOM: true }) as string).length, written };
    }
  }
  return { TextEncoder };
}

function createTextDecoder([, , call]: Kernel): object {
  class TextDecoder {
    readonly encoding = 'utf-8';
    readonly fatal: boolean;
    readonly ignoreBOM: boolean;
    /** In a stream, the start of a character whose end has not come yet. */
    held: Uint8Array | undefined;
    isUnderWay = false;

    constructor(label = 'utf-8', options?: TextDecoderOptions) {
      if (!/^utf-?8$/i.test(label)) throw new RangeError('Only UTF-8 is supported.');
      this.fatal = !!options?.fatal;
      this.ignoreBOM = !!options?.ignoreBOM;
    }

    decode(input: ArrayBuffer | ArrayBufferView = new ArrayBuffer(0), options?: TextDecodeOptions): string {
      let bytes =
        'buffer' in input ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength) : new Uint8Array(input);
      if (this.held?.length) bytes = Uint8Array.of(...this.held, ...bytes);
      let end = bytes.length;
      for (let back = 1; options?.stream && back < 4; back++) {
        const leadingOnes = Math.clz32(~((bytes[bytes.length - back] ?? 0) << 24));
        if (leadingOnes > back) end -= back;
        if (leadingOnes !== 1) break;
      }
      const ignoreBOM = this.ignoreBOM || this.isUnderWay;
      this.held = bytes.slice(end);
      this.isUnderWay = !!options?.stream && (this.isUnderWay || end > 0);
      const text = call('decode', bytes.subarray(0, end), { fatal: this.fatal, ignoreBOM });
      if (text === null) throw new TypeError('The data is not valid UTF-8.');
      return text as string;
    }
  }
  return { TextDecoder };
}

export const LOCAL_TIME: AddOn<Pick<KernelContext, 'localTime'>> = {
  names: ['localTime'],
  create: ([, , call]) => ({
    localTime: (zone, moment = Date.now()) =>
      call('localTime', zone, moment instanceof Date ? moment.getTime() : moment),
  }),
};

export const GLOBALS: readonly AddOn[] = [
  { names: ['console'], create: createConsole },
  { names: ['setTimeout', 'setInterval', 'clearTimeout', 'clearInterval'], create: createTimeouts },
  { names: ['queueMicrotask'], create: createMicrotasks },
  { names: ['crypto'], create: createCrypto },
  { names: ['TextEncoder'], create: createTextEncoder },
  { names: ['TextDecoder'], create: createTextDecoder },
];
