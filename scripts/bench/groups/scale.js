import { medianOf, timed } from '../deploy/figures.js';
import { midge } from '../deploy/project.js';
import { Fleet } from '../fleet.js';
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

export async function* gateways() {
  for (const count of [1000, 10_000]) {
    const of = `two gateways, ${count.toLocaleString('en')} devices:`;
    const { p99, shares, memory, failover } = await ourTrial('shared-swarm', { count, killed: 'other' });
    yield { name: `${of} ms until a report is confirmed, 99th percentile`, ours: p99 };
    for (const [part, share] of Object.entries(shares))
      yield { name: `${of} % of one core, ${part}`, ours: 100 * share };
    for (const [part, peak] of Object.entries(memory)) yield { name: `${of} peak MiB, ${part}`, ours: peak };
    yield atMost(`${of} seconds until served again after kill -9 of the other`, failover, 10);
    const withoutLead = await ourTrial('shared-swarm', { count, killed: 'lead' });
    yield atMost(`${of} the same, of the lead`, withoutLead.failover, 10);
  }
}
