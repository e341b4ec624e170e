import { setTimeout as delay, setImmediate } from 'node:timers/promises';
import { LEASE_MILLISECONDS, type Lease } from './membership.ts';

const BEAT_EVERY = 500;

/** Nothing, if the database fails or takes longer than a lease lasts. */
export function inTime<T>(work: Promise<T>): Promise<T | undefined> {
  // In a busy process timers run first, so an answer that has come is given the chance to be read.
  const tooLate = delay(LEASE_MILLISECONDS, undefined, { ref: false }).then(() => setImmediate(undefined));
  return Promise.race([work.catch(() => undefined), tooLate]);
}

/** Keeps a lease until the signal, and yields who is running after each beat: nobody, once its own has run out. */
export async function* heartbeats(
  renew: () => Promise<Lease[]>,
  onMissed: () => void,
  signal: AbortSignal,
): AsyncGenerator<readonly Lease[]> {
  let [leases, renewedAt] = [[] as Lease[], 0];
  while (!signal.aborted) {
    const fresh = await inTime(renew());
    if (fresh) [leases, renewedAt] = [fresh, performance.now()];
    else onMissed();
    yield performance.now() - renewedAt < LEASE_MILLISECONDS ? leases : [];
    await delay(BEAT_EVERY, undefined, { signal }).catch(() => undefined);
  }
}
