import { setFlagsFromString } from 'node:v8';

/* Settings for the whole process. Only the command makes them: a program that embeds Midge keeps its own. */

/** V8 would grow its heap to four times what is live. */
const SMALL_HEAP = '--heap-growing-percent=20';
/** V8 would take 32 MiB more for young objects, and each compiler thread keeps an arena of its own. */
const FRUGAL = `${SMALL_HEAP} --semi-space-growth-factor=1 --wasm-num-compilation-tasks=1`;

/** A gateway carries a whole fleet's traffic, and with little room for young objects would collect much of the time. */
const V8_FLAGS: Record<string, string> = {
  device: FRUGAL,
  run: FRUGAL,
  sim: FRUGAL,
  gateway: SMALL_HEAP,
  demo: SMALL_HEAP,
};

export function tuneV8For(verb: string): void {
  const flags = V8_FLAGS[verb];
  if (flags) setFlagsFromString(flags);
}

/** lmdb prints a stack trace for each failed commit, and has no switch for that. The journal reports it, once. */
export function muteCommitErrors(): void {
  const printError = console.error;
  console.error = (...values: unknown[]): void => {
    const isFromLmdb = values[0] instanceof Error && 'code' in values[0] && typeof values[0].code === 'number';
    if (!isFromLmdb) printError(...values);
  };
}
