import { MidgeError } from '../../../runtime/base/errors.ts';
import { formatDuration, HOUR } from '../../../runtime/base/units.ts';
import { isPossibleTime } from './records.ts';

/** For how many milliseconds each is kept. Without a figure, telemetry is for 30 days, and the others for good. */
export interface Retention {
  readonly keepTelemetry?: number;
  readonly keepReports?: number;
  readonly keepInbox?: number;
}

/** Numbered entries, in the order of their arrival, that can be erased from the oldest on. */
export interface ErasableLog {
  readonly erasedThrough: number;
  /** When each of the later entries came. */
  arrivals(): AsyncIterable<readonly [number: number, time: number]>;
  eraseThrough(number: number): void | Promise<void>;
}

const BATCH = 1024;

/** Whoever types `6m` for six months must not lose everything. */
export function checkRetention({ keepTelemetry, keepReports, keepInbox }: Retention): void {
  for (const [what, time] of Object.entries({ telemetry: keepTelemetry, reports: keepReports, inbox: keepInbox })) {
    if (time === undefined || time >= HOUR) continue;
    const advice = 'The least is 1h, and "m" is minutes: write six months as 183d';
    throw new MidgeError('bad-input', `--keep-${what} is only ${formatDuration(time)}. ${advice}.`);
  }
}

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
