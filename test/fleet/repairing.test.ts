import { expect, test } from 'vitest';
import { bundleIdOf } from '../../runtime/bundle/bundle.ts';
import { LOST_BUNDLE } from '../../runtime/host/deployment.ts';
import { FAILS_ITS_TICKS, MINUTE, OperatedFleet, release } from '../support/operated-fleet.ts';

const [V1, V2] = ['1.0.0', '2.0.0'].map((version) => release(version));

const ALTERED = V2.map((byte, index) => (index === V2.length - 1 ? byte ^ 1 : byte));

async function replaceRow(device, key, value) {
  const { disk } = device;
  device.crash();
  await disk.commit('device', await disk.claim('device'), [[key, value]]);
  await device.reboot();
}

test.each([
  ['loses after its probation', 2 * MINUTE, undefined],
  ['loses during its probation', 0, undefined],
  ['finds altered after its probation', 2 * MINUTE, ALTERED],
  ['finds altered during its probation', 0, ALTERED],
])('a bundle that a device %s is sent again, and the state is kept', async (_, time, stored) => {
  const fleet = await OperatedFleet.of({ a: '' });
  await fleet.deploy(V1, 'a', { probation: 0 });
  await fleet.gateway.call('probe@a', 'add');
  const id = await fleet.deploy(V2, 'a', { maxFailures: '0' });
  await fleet.pass(time);
  await replaceRow(fleet.device('a'), `bundle/${bundleIdOf(V2)}`, stored);
  await fleet.pass(2 * MINUTE);
  await fleet.device('a').reboot();
  expect([await fleet.progress(id), fleet.versions(), await fleet.gateway.call('probe@a', 'add')]).toEqual([
    { state: 'complete', a: 'done' },
    ['2.0.0'],
    2,
  ]);
});

test("an agent's own error is not taken for a lost bundle", async () => {
  const fleet = await OperatedFleet.of({ a: '' });
  await fleet.deploy(V1, 'a', { probation: 0 });
  const id = await fleet.deploy(
    release('2.0.0', FAILS_ITS_TICKS.replace(/Error\(.*?\)/, `Error('${LOST_BUNDLE}')`)),
    'a',
  );
  await fleet.pass(2 * MINUTE);
  expect(await fleet.progress(id)).toEqual({ state: 'failed', a: expect.stringContaining(LOST_BUNDLE) });
});

test('a delta that was on its way to a device which has lost its data fails no rollout', async () => {
  const fleet = await OperatedFleet.of({ a: '' });
  const device = fleet.device('a');
  const empty = await device.backup();
  await fleet.deploy(V1, 'a', { probation: 0 });
  device.crash();
  const id = await fleet.deploy(V2, 'a', { probation: 0, maxFailures: '0' });
  await Object.assign(device, { disk: empty }).reboot();
  await fleet.pass(2 * MINUTE);
  expect([(await fleet.progress(id)).state, await fleet.progress(id - 1), fleet.versions()]).toEqual([
    'complete',
    { state: 'complete', a: 'done' },
    ['2.0.0'],
  ]);
});

test('a device that loses a version which it had passed gets it back, though the rollout has halted', async () => {
  const fleet = await OperatedFleet.of({ a: '' });
  const empty = await fleet.device('a').backup();
  const id = await fleet.deploy(V1, 'all', { probation: 0 });
  fleet.gateway.up.deployer.rollouts.get(id).update({ state: 'halted' });
  await Object.assign(fleet.device('a'), { disk: empty }).reboot();
  await fleet.pass(MINUTE);
  expect([await fleet.progress(id), fleet.versions()]).toEqual([{ state: 'halted', a: 'done' }, ['1.0.0']]);
});

test('a good version that was refused for a broken one is sent again once the device has lost that', async () => {
  const fleet = await OperatedFleet.of({ a: '' });
  const device = fleet.device('a');
  const empties = [await device.backup(), await device.backup()];
  await fleet.deploy(V1, 'a', { probation: 0 });
  await fleet.cut('a');
  await fleet.deploy(release('2.0.0', FAILS_ITS_TICKS), 'a');
  const seen = [];
  for (const disk of empties) {
    await Object.assign(device, { disk }).reboot();
    await fleet.mend('a');
    await fleet.pass(2 * MINUTE);
    seen.push(...fleet.versions());
  }
  expect(seen).toEqual(['2.0.0', '1.0.0']);
});
