import { medianOf, timed } from '../deploy/figures.js';
import { midge } from '../deploy/project.js';
import { Fleet } from '../fleet.js';
import { median } from '../measuring.js';
import { atMost } from '../targets.js';
import { ourTrial } from '../trial.js';

export async function* scale() {
  const fleet = await Fleet.start();
  yield atMost('ms for midge --help', await medianOf(() => timed(() => midge('--help'))), 150);
  yield atMost('ms for midge ls', await medianOf(() => timed(() => midge('ls', '--data', fleet.data))), 150);
  await fleet.close();

  const figures = await ourTrial('swarm', { count: 10_000 });
  yield atMost('peak MiB of a gateway with 10,000 devices that report every 10 s', figures.memory, 512);
  yield atMost('ms until a report is confirmed, 99th percentile', figures.p99, 100);
  yield { name: 'the same, median', ours: figures.median };
  yield { name: "% of one core that is the gateway's", ours: 100 * figures.shares.gateway };
  yield { name: 'seconds to have all back and caught up after kill -9 of the gateway', ours: figures.recovery };
  yield atMost('peak MiB meanwhile', figures.recoveryMemory, 512);
  yield { name: 'ms for midge ls with 10,000 devices', ours: figures.listing };
}

const LOSSES = [
  { lost: 'other', signal: 'SIGKILL' },
  { lost: 'lead', signal: 'SIGKILL' },
  { lost: 'lead', signal: 'SIGSTOP' },
];

export async function* gateways() {
  for (const count of [1000, 10_000]) {
    const fleet = `two gateways, ${count.toLocaleString('en')} devices:`;
    const runs = [];
    for (const { lost, signal } of LOSSES) {
      runs.push(await ourTrial('shared-swarm', { count, lost, signal }));
      yield atMost(`${fleet} seconds until served again after ${signal} to the ${lost}`, runs.at(-1).failover, 10);
    }
    const row = (name, figureOf) => ({ name: `${fleet} ${name}`, ours: median(runs.map(figureOf)) });
    yield row('ms until a report is confirmed, 99th percentile', ({ p99 }) => p99);
    for (const part of ['lead', 'other', 'database'])
      yield row(`% of one core, ${part}`, ({ shares }) => 100 * shares[part]);
    for (const part of ['lead', 'other']) yield row(`peak MiB, ${part}`, ({ memory }) => memory[part]);
  }
}
