import { join } from 'node:path';
import { Fleet } from '../fleet.js';
import { memoryOf, processorMillisecondsOf } from '../measuring.js';
import { startMosquitto } from '../mosquitto.js';
import { startProgram } from '../processes.js';
import { putUnderLoad, secondsUntil } from '../scale/load.js';
import { startPostgres } from '../scale/postgres.js';
import { defineTrial } from '../trial.js';

/** Of two gateways under load, the one named `lost` gets the signal. */
await defineTrial(async ({ count, lost, signal }) => {
  const [database, broker] = [await startPostgres(), await startMosquitto()];
  const flags = ['--store', database.url, '--mqtt', broker.url];
  const fleet = await Fleet.start(undefined, { flags });
  const other = startProgram([
    'dist/midge.js',
    'gateway',
    '--data',
    join(fleet.folder, 'other'),
    '--port',
    '0',
    ...flags,
  ]);
  const [otherUrl] = await other.printed(/http:\S+(?=\n)/);
  const gateways = { lead: fleet.gateway, other };

  const { swarm, measure, finish } = await putUnderLoad(fleet, count);
  const steady = await measure({
    lead: () => processorMillisecondsOf(gateways.lead.pid),
    other: () => processorMillisecondsOf(other.pid),
    database: database.processorMilliseconds,
  });
  const memory = { lead: memoryOf(gateways.lead.pid, 'VmHWM'), other: memoryOf(other.pid, 'VmHWM') };

  const { devices } = await (await fleet.get('devices')).json();
  const orphans = devices
    .filter(({ gateway }) => (gateway === otherUrl) === (lost === 'other'))
    .map(({ name }) => name);
  process.kill(gateways[lost].pid, signal);
  if (lost === 'lead') fleet.url = otherUrl;
  const failover = await secondsUntil(swarm.reportNow(new Set(orphans)));
  await finish();
  await database.stop();
  return { ...steady, memory, failover };
});
