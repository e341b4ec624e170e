import { setTimeout as delay } from 'node:timers/promises';
import { parseJoinToken } from '../../../runtime/link/join-token.ts';
import { midge } from '../deploy/project.js';
import { Fleet } from '../fleet.js';
import { median, memoryOf, processorMillisecondsOf } from '../measuring.js';
import { Swarm } from '../scale/swarm.js';
import { defineTrial } from '../trial.js';

const PERIOD = 10_000;
const MEASURED = 3 * PERIOD;
const JOINING_AT_ONCE = 200;

async function secondsUntil(holds) {
  const start = performance.now();
  while (!(await holds())) {
    if (performance.now() - start > 300_000) throw new Error(`Never came true: ${holds}`);
    await delay(50);
  }
  return (performance.now() - start) / 1000;
}

await defineTrial(async ({ count }) => {
  const fleet = await Fleet.start();
  const { token, mqtt } = await fleet.post('devices', { name: 'unit', uses: count });
  const swarm = new Swarm(parseJoinToken(token), mqtt);
  while (swarm.devices.length < count) {
    await Promise.all(Array.from({ length: JOINING_AT_ONCE }, () => swarm.add()));
    await secondsUntil(() => swarm.online === swarm.devices.length);
  }

  const stop = swarm.report(PERIOD);
  await delay(PERIOD);
  swarm.delays = [];
  const before = processorMillisecondsOf(fleet.gateway.pid);
  await delay(MEASURED);
  const delays = swarm.delays.toSorted((a, b) => a - b);
  const steady = {
    median: median(delays),
    p99: delays[Math.floor(delays.length * 0.99)],
    processorShare: (processorMillisecondsOf(fleet.gateway.pid) - before) / MEASURED,
    memory: memoryOf(fleet.gateway.pid, 'VmHWM'),
  };

  await fleet.crashAndRestart(new URL(mqtt).port);
  const recovery = await fleet.gateway.until(
    secondsUntil(() => swarm.online === count && swarm.unconfirmed < count / 10),
  );
  stop();
  await secondsUntil(() => swarm.unconfirmed === 0);
  const recoveryMemory = memoryOf(fleet.gateway.pid, 'VmHWM');
  const { total } = await (await fleet.get('reports/counts')).json();
  if (total !== swarm.filed) throw new Error(`${swarm.filed} reports were filed, and ${total} are stored.`);

  const began = performance.now();
  await midge('ls', '--data', fleet.data);
  return { ...steady, recovery, recoveryMemory, listing: performance.now() - began };
});
