import { expect, test, vi } from 'vitest';
import { SingleFlight } from '../../gateway/features/cluster/single-flight.ts';
import { MINUTE, OperatedFleet, release } from '../support/operated-fleet.ts';

/** Makes one read of a key with this prefix fail, after `skipped` that work. @returns whether it has */
function failOnce({ disk }, prefix, skipped = 0) {
  const get = disk.get.bind(disk);
  let reads = 0;
  disk.get = async (partition, key) => {
    if (!key.startsWith(prefix) || reads++ !== skipped) return get(partition, key);
    throw new Error('input/output error');
  };
  return () => reads > skipped;
}

test('an agent whose bundle could not be read at boot starts by itself later, and is not rolled back', async () => {
  const fleet = await OperatedFleet.of({ pi: '' });
  const device = fleet.device('pi');
  await fleet.deploy(release('1.0.0'), 'pi', { probation: 0 });
  await fleet.deploy(release('1.1.0'), 'pi', { probation: 10 * MINUTE });
  const hasFailed = failOnce(device, `bundle/${device.node.host.status('probe').bundle}`, 1);
  await device.reboot();
  expect([hasFailed(), device.node.host.status('probe').problem]).toEqual([
    true,
    expect.stringContaining('input/output'),
  ]);
  await fleet.pass(MINUTE);
  expect(fleet.statusOf('pi').agents).toMatchObject([{ version: '1.1.0', phase: 'started', problem: null }]);
});

test('a probation whose end meets a failed read ends a little later', async () => {
  const fleet = await OperatedFleet.of({ pi: '' });
  await fleet.deploy(release('1.0.0'), 'pi', { probation: 10_000 });
  const hasFailed = failOnce(fleet.device('pi'), 'floor');
  await fleet.pass(MINUTE);
  expect([hasFailed(), fleet.statusOf('pi').agents[0].onProbation]).toEqual([true, false]);
});

test('a round that throws is reported once, and the next one serves those who waited', async () => {
  const failure = new Error('input/output error');
  const round = vi.fn().mockRejectedValueOnce(failure).mockResolvedValue(true);
  const reported = [];
  const rounds = new SingleFlight(round, (error) => {
    reported.push(error);
    rounds.ask();
  });
  await rounds.next();
  expect([reported, round.mock.calls.length]).toEqual([[failure], 2]);
});
