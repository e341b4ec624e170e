import { afterTimeout, type Clock } from '../../base/clock.ts';

/** A smaller difference between the two clocks is rounding, not sleep. */
const LEAST_SLEEP = 1000;

/**
 * `performance.now` stands still while a phone sleeps, and a report filed after that would be dated too early. So
 * whatever the wall clock gains on it is added. If the user has set the clock forward, the next link puts that right.
 */
export function countingSleep(wall: () => number, awake: () => number): () => number {
  let lead = wall() - awake();
  let slept = 0;
  return () => {
    const [now, formerLead] = [awake(), lead];
    lead = wall() - now;
    if (lead - formerLead > LEAST_SLEEP) slept += lead - formerLead;
    return now + slept;
  };
}

export function browserClock(): Clock {
  // Nested timeouts wait 4 ms, or far longer in the background.
  const { port1, port2 } = new MessageChannel();
  const waiting: (() => void)[] = [];
  port1.onmessage = () => waiting.shift()?.();
  return {
    wall: Date.now,
    monotonic: countingSleep(Date.now, () => performance.now()),
    after: afterTimeout,
    soon(run) {
      waiting.push(run);
      port2.postMessage(undefined);
    },
  };
}
