import { MidgeError } from '../../../runtime/base/errors.ts';
import type { Services } from '../../../runtime/host/services.ts';
import type { Call } from '../../../runtime/node/api/route.ts';
import type { Summary } from './report-log.ts';
import type { ReportStore } from './report-store.ts';

const LEAST_BATCH = 64;

/**
 * The caller's reports that have changed since log entry `after`, each once, in the order of their latest change.
 * If there are none, it waits for up to `wait` milliseconds. `change` is the `after` for the next call.
 */
export async function changedSince(
  { journal, clock }: Services,
  store: ReportStore,
  { after, limit, wait }: Record<'after' | 'limit' | 'wait', number>,
  { caller, signal }: Call,
): Promise<{ summaries: Summary[]; change: number }> {
  await store.caughtUp();
  if (after > store.lastChange)
    throw new MidgeError('conflict', 'the gateway has gone back to older data. List the reports again.');
  const end = clock.monotonic() + wait;
  const summaries: Summary[] = [];
  let seen = Math.max(after, store.erasedThrough);
  while (summaries.length < limit && !signal.aborted) {
    if (summaries.length === 0)
      await store.updated.until(() => store.lastChange > seen, end - clock.monotonic(), signal);
    const last = Math.min(store.lastChange, seen + Math.max(LEAST_BATCH, limit));
    if (last === seen) break;
    const isLastBatch = last === store.lastChange;
    const changed = await store.log.summariesLastChanged(seen, last);
    summaries.push(...changed.filter(({ device }) => caller.reaches(device)));
    seen = last;
    if (isLastBatch && (summaries.length > 0 || clock.monotonic() >= end)) break;
    // Yield between batches, so that links are served.
    await journal.settled();
  }
  const page = summaries.slice(0, limit);
  // A report that changed again while the log was read is listed twice.
  const latest = new Map(page.map((summary) => [summary.number, summary]));
  return {
    summaries: page.filter((summary) => latest.get(summary.number) === summary),
    change: summaries[limit - 1]?.change ?? seen,
  };
}
