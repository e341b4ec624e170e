import { setTimeout as delay } from 'node:timers/promises';
import { parseJoinToken } from '../../../runtime/link/join-token.ts';
import { median } from '../measuring.js';
import { Swarm } from './swarm.js';

const PERIOD = 10_000;
const MEASURED = 3 * PERIOD;
const JOINING_AT_ONCE = 200;

export async function secondsUntil(holds) {
  const start = performance.now();
  while (!(await holds())) {
    if (performance.now() - start > 300_000) throw new Error(`Never came true: ${holds}`);
    await delay(50);
  }
  return (performance.now() - start) / 1000;
}

/** Has this many devices join a fleet and report every 10 s. */
export async function putUnderLoad(fleet, count) {
  const { token, mqtt } = await fleet.post('devices', { name: 'unit', uses: count });
  const swarm = new Swarm(parseJoinToken(token), mqtt);
  while (swarm.devices.length < count) {
    await Promise.all(Array.from({ length: JOINING_AT_ONCE }, () => swarm.add()));
    await secondsUntil(() => swarm.online === swarm.devices.length);
  }
  // Or a collection of all the devices' memory, which stops them for 200 ms, may be counted against the gateway.
  globalThis.gc();
  const stop = swarm.report(PERIOD);
  await delay(PERIOD);

  return {
    swarm,
    /** @param meters each gives the processor time that something has used. Its share of one core is in the result */
    async measure(meters) {
      swarm.delays = [];
      const before = Object.values(meters).map((meter) => meter());
      await delay(MEASURED);
      const shares = Object.entries(meters).map(([name, meter], index) => [name, (meter() - before[index]) / MEASURED]);
      const delays = swarm.delays.toSorted((a, b) => a - b);
      return {
        median: median(delays),
        p99: delays[Math.floor(delays.length * 0.99)],
        shares: Object.fromEntries(shares),
      };
    },
    /** Stops, and checks that each report that was filed is stored once. */
    async finish() {
      stop();
      await secondsUntil(() => swarm.unconfirmed === 0);
      const stored = async () => (await (await fleet.get('reports/counts')).json()).total;
      await secondsUntil(async () => (await stored()) >= swarm.filed);
      if ((await stored()) !== swarm.filed)
        throw new Error(`${swarm.filed} reports were filed, and ${await stored()} are stored.`);
    },
  };
}
