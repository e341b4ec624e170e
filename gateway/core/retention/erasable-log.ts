import { isPossibleTime } from '../times.ts';

/** Numbered entries, in the order of their arrival, that can be erased from the oldest on. */
export interface ErasableLog {
  readonly erasedThrough: number;
  /** When each of the later entries came. */
  arrivals(): AsyncIterable<readonly [number: number, time: number]>;
  eraseThrough(number: number): void | Promise<void>;
}

const BATCH = 1024;

/** Erases the entries from before a time. It yields after each batch. */
export async function* eraseBefore(log: ErasableLog, before: number, now: number): AsyncGenerator<void> {
  let lastOld = log.erasedThrough;
  async function* catchUp(): AsyncGenerator<void> {
    do {
      if (log.erasedThrough < lastOld) await log.eraseThrough(Math.min(lastOld, log.erasedThrough + BATCH));
      yield;
    } while (log.erasedThrough < lastOld);
  }
  for await (const [number, time] of log.arrivals()) {
    // A time from a clock that was wrong says nothing of an entry's age, but that of a later entry does.
    if (isPossibleTime(time, now)) {
      if (time >= before) break;
      lastOld = number;
    }
    if (number % BATCH === 0) yield* catchUp();
  }
  yield* catchUp();
}
