import type { Clock } from '../../runtime/base/clock.ts';
import { MidgeError } from '../../runtime/base/errors.ts';
import { formatDuration } from '../../runtime/base/units.ts';

/** Rejects with a `timeout` once the time is up, and aborts the signal, whether or not `work` then ends. */
export function withinTime<T>(
  clock: Clock,
  milliseconds: number,
  work: (signal: AbortSignal) => T | Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  return new Promise((resolve, reject) => {
    const cancel = clock.after(milliseconds, () => {
      reject(new MidgeError('timeout', `it did not answer within ${formatDuration(milliseconds)}`));
      controller.abort();
    });
    (async () => work(controller.signal))().then(resolve, reject).finally(cancel);
  });
}
