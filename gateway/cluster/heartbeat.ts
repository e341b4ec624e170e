import { setTimeout as delay } from 'node:timers/promises';
import { LEASE_MILLISECONDS, type Lease, type Roll } from './roll.ts';

const BEAT_EVERY = 500;

/** Nothing, if the database fails or takes longer than a lease lasts. */
export function inTime<T>(work: Promise<T>): Promise<T | undefined> {
  return Promise.race([work.catch(() => undefined), delay(LEASE_MILLISECONDS, undefined, { ref: false })]);
}

/** Keeps a lease until the signal, and yields who is running after each beat: nobody, once its own has run out. */
export async function* heartbeats(
  answer: () => ReturnType<Roll['answer']>,
  signal: AbortSignal,
): AsyncGenerator<readonly Lease[]> {
  let [leases, renewedAt] = [[] as Lease[], 0];
  while (!signal.aborted) {
    const fresh = await inTime(answer());
    if (fresh) [leases, renewedAt] = [fresh, performance.now()];
    yield performance.now() - renewedAt < LEASE_MILLISECONDS ? leases : [];
    await delay(BEAT_EVERY, undefined, { signal }).catch(() => undefined);
  }
}
