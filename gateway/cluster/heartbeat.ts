import { setTimeout as delay, setImmediate } from 'node:timers/promises';
import { LEASE_MILLISECONDS, type Lease } from './membership.ts';

const HEARTBEAT_INTERVAL = 500;

/** Gives undefined if the work fails, or takes longer than a lease lasts. */
export function withinLease<T>(work: Promise<T>): Promise<T | undefined> {
  // In a busy process timers run before I/O, so wait one more tick for an answer that has already arrived.
  const tooLate = delay(LEASE_MILLISECONDS, undefined, { ref: false }).then(() => setImmediate(undefined));
  return Promise.race([work.catch(() => undefined), tooLate]);
}

/** Renews the lease until the signal. Each beat yields the running leases, or none if its own has lapsed. */
export async function* heartbeats(
  renew: () => Promise<Lease[]>,
  onMissed: () => void,
  signal: AbortSignal,
): AsyncGenerator<readonly Lease[]> {
  let [leases, renewedAt] = [[] as Lease[], 0];
  while (!signal.aborted) {
    const fresh = await withinLease(renew());
    if (fresh) [leases, renewedAt] = [fresh, performance.now()];
    else onMissed();
    yield performance.now() - renewedAt < LEASE_MILLISECONDS ? leases : [];
    await delay(HEARTBEAT_INTERVAL, undefined, { signal }).catch(() => undefined);
  }
}
