import { randomFillSync } from 'node:crypto';
import type { Clock } from '../clock.ts';

/** `setTimeout` fires at once for anything longer. */
const LONGEST_TIMEOUT = 2 ** 31 - 1;

export const systemClock: Clock = {
  wall: Date.now,
  monotonic: () => performance.now(),
  soon: (run) => void setImmediate(run),
  after(milliseconds, run) {
    let timer: NodeJS.Timeout;
    const wait = (left: number): void => {
      timer =
        left > LONGEST_TIMEOUT ? setTimeout(wait, LONGEST_TIMEOUT, left - LONGEST_TIMEOUT) : setTimeout(run, left);
    };
    wait(Math.max(0, Math.ceil(milliseconds)));
    return () => clearTimeout(timer);
  },
};

export const randomBytes = (length: number): Uint8Array => randomFillSync(new Uint8Array(length));
