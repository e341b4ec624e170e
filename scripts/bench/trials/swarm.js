import { timed } from '../deploy/figures.js';
import { midge } from '../deploy/project.js';
import { Fleet } from '../fleet.js';
import { memoryOf, processorMillisecondsOf } from '../measuring.js';
import { putUnderLoad, secondsUntil } from '../scale/load.js';
import { defineTrial } from '../trial.js';

await defineTrial(async ({ count }) => {
  const fleet = await Fleet.start();
  const { swarm, measure, finish } = await putUnderLoad(fleet, count);
  const steady = await measure({ gateway: () => processorMillisecondsOf(fleet.gateway.pid) });
  const memory = memoryOf(fleet.gateway.pid, 'VmHWM');

  await fleet.crashAndRestart(new URL(swarm.mqtt).port);
  const recovery = await fleet.gateway.until(
    secondsUntil(() => swarm.online === count && swarm.unconfirmed < count / 10),
  );
  await finish();
  const recoveryMemory = memoryOf(fleet.gateway.pid, 'VmHWM');
  return { ...steady, memory, recovery, recoveryMemory, listing: await timed(() => midge('ls', '--data', fleet.data)) };
});
