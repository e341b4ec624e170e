import { describe, expect, test } from 'vitest';
import { toBase64 } from '../../runtime/encoding/bytes.ts';
import { FAILS_ITS_TICKS, MINUTE, OperatedFleet, release } from '../support/operated-fleet.ts';

const [V1, V2] = ['1.0.0', '2.0.0'].map((version) => release(version));
const BAD_V2 = release('2.0.0', FAILS_ITS_TICKS);
const ONE_BY_ONE = { canary: '1', wave: '1' };

async function fleetOnV1(devices = { a: '', b: '', c: '', d: '' }) {
  const fleet = await OperatedFleet.of(devices);
  await fleet.deploy(V1, 'all', { probation: 0 });
  return fleet;
}

const countsOf = async (fleet, id) => (await fleet.get('rollouts/:id', { id })).counts;
const steer = (fleet, action, fields) => fleet.post(`rollouts/:id/${action}`, fields);

test('a rollout that has just begun is sending to its canary alone', async () => {
  const fleet = await fleetOnV1();
  const { counts } = await fleet.post('rollouts', { bundle: toBase64(V2), to: 'all', ...ONE_BY_ONE });
  expect(counts).toMatchObject({ sending: 1, held: 3 });
});

describe('going on', () => {
  test('a canary that fails during a pause halts the rollout, and resume does not pass it', async () => {
    const fleet = await fleetOnV1();
    const id = await fleet.deploy(BAD_V2, 'all', { canary: '1', wave: '100%' });
    await steer(fleet, 'pause', { id });
    await fleet.pass(MINUTE);
    await expect(steer(fleet, 'resume', { id })).rejects.toThrow(`midge rollout accept ${id} --failures 1`);
    await expect(steer(fleet, 'skip', { id, wave: 1 })).rejects.toThrow('is halted');
    await fleet.pass(10 * MINUTE);
    expect(await countsOf(fleet, id)).toMatchObject({ failed: 1, held: 3 });
  });

  test('a pause that release 0.1.0 stored over a failed canary opens as a halt', async () => {
    const fleet = await fleetOnV1();
    const id = await fleet.deploy(BAD_V2, 'all', ONE_BY_ONE);
    await fleet.pass(MINUTE);
    fleet.gateway.up.deployer.rollouts.get(id).update({ state: 'paused' });
    await fleet.pass(1000);
    await fleet.gateway.reboot();
    expect((await fleet.progress(id)).state).toBe('halted');
  });

  test('a second resume skips no canary', async () => {
    const fleet = await fleetOnV1();
    const id = await fleet.deploy(V2, 'all', ONE_BY_ONE);
    await steer(fleet, 'pause', { id });
    await steer(fleet, 'resume', { id });
    await expect(steer(fleet, 'resume', { id })).rejects.toThrow('is running');
    await fleet.pass(2000);
    expect(await countsOf(fleet, id)).toMatchObject({ probation: 1, held: 3 });
  });

  test('a second skip passes no other wave', async () => {
    const fleet = await fleetOnV1();
    const id = await fleet.deploy(V2, 'all', ONE_BY_ONE);
    await steer(fleet, 'skip', { id, wave: 1 });
    await expect(steer(fleet, 'skip', { id, wave: 1 })).rejects.toThrow('is in wave 2, not 1');
    await fleet.pass(2000);
    expect(await countsOf(fleet, id)).toMatchObject({ probation: 2, held: 2 });
  });

  test.each([
    ['gone on to a later rollout', (fleet) => fleet.deploy(release('3.0.0'), 'a')],
    ['lost its label', (fleet) => fleet.post('labels', { to: 'a', set: ['site=depot'] })],
  ])('a canary that has %s opens no wave, and the rollout says how to go on', async (_, takeAway) => {
    const fleet = await fleetOnV1({ a: 'site=north', b: 'site=north', c: 'site=north' });
    const id = await fleet.deploy(V2, 'site=north', { canary: '1', wave: '100%' });
    await takeAway(fleet);
    await fleet.pass(10 * MINUTE);
    expect(await fleet.get('rollouts/:id', { id })).toMatchObject({ isStalled: true, counts: { held: 2 } });
    await steer(fleet, 'skip', { id, wave: 1 });
    await fleet.pass(2000);
    expect(fleet.versions().slice(1)).toEqual(['2.0.0', '2.0.0']);
  });

  test('accepting failures again, however late, accepts none that came since', async () => {
    const fleet = await fleetOnV1();
    const id = await fleet.deploy(BAD_V2, 'all', ONE_BY_ONE);
    await fleet.pass(MINUTE);
    await steer(fleet, 'accept', { id, failures: 1 });
    await expect(steer(fleet, 'accept', { id, failures: 1 })).rejects.toThrow('is running');
    await fleet.pass(MINUTE);
    await expect(steer(fleet, 'accept', { id, failures: 1 })).rejects.toThrow('number 2, not 1');
    await fleet.pass(10 * MINUTE);
    expect(await countsOf(fleet, id)).toMatchObject({ failed: 2, held: 2 });
  });
});

describe('what a rollout says of itself', () => {
  test('one that failed everywhere has failed, in the audit log and after a restart too', async () => {
    const fleet = await fleetOnV1({ a: '', b: '' });
    const id = await fleet.deploy(BAD_V2, 'all');
    await fleet.pass(MINUTE);
    await fleet.gateway.reboot();
    expect([(await fleet.progress(id)).state, (await fleet.get('audit')).at(-1).outcome]).toEqual([
      'failed',
      `rollout ${id} failed: 2 failed`,
    ]);
  });

  test('a canary that has died is silent once its probation is overdue, though its session lasts', async () => {
    const fleet = await fleetOnV1({ a: '', b: '' });
    const id = await fleet.deploy(V2, 'all', ONE_BY_ONE);
    fleet.device('a').crash();
    await fleet.pass(80_000);
    expect([fleet.statusOf('a').state, await fleet.progress(id)]).toEqual([
      'online',
      { state: 'running', a: 'silent', b: 'held' },
    ]);
    await expect(steer(fleet, 'resume', { id })).rejects.toThrow(`midge rollout skip ${id} --wave 1`);
  });

  test("a limited token is shown no other site's device", async () => {
    const fleet = await fleetOnV1({ 'north-1': 'site=north', 'south-1': 'site=south', 'south-2': 'site=north' });
    const { token } = await fleet.post('tokens', { name: 'n', actions: ['read', 'deploy'], labels: ['site=north'] });
    const own = await fleet.deploy(V1, 'south-2', {}, token);
    await fleet.post('labels', { to: 'south-2', set: ['site=south'] });
    const failing = release('2.0.0', `start() { throw new Error('no room beside scout@south-1'); }`);
    const shared = await fleet.deploy(failing, 'north-1,south-1');
    const answers = [
      await fleet.get('rollouts/:id', { id: shared }, token),
      await fleet.get('rollouts/:id', { id: own }, token),
      await fleet.get('rollouts', {}, token),
      await fleet.get('trust', {}, token),
      await fleet.post('rollouts', { bundle: toBase64(V2), to: 'all', dryRun: true }, token),
      await fleet.post('removals', { name: 'probe', to: 'all', dryRun: true }, token),
    ];
    expect(JSON.stringify(answers)).not.toContain('south');
    expect(answers[0]).toMatchObject({
      to: 'north-1 and other devices',
      isSteerable: false,
      devices: [{ reason: expect.stringContaining('scout@another device') }],
    });
    for (const [action, fields] of Object.entries({ accept: { failures: 1 }, skip: { wave: 1 } }))
      await expect(fleet.post(`rollouts/:id/${action}`, { id: shared, ...fields }, token)).rejects.toThrow('for more');
  });
});

describe('a read of the store that fails', () => {
  function failOnce({ disk }, prefix) {
    const get = disk.get.bind(disk);
    const fault = { hasStruck: false };
    disk.get = async (partition, key) => {
      if (fault.hasStruck || !key.startsWith(prefix)) return get(partition, key);
      fault.hasStruck = true;
      throw new Error('input/output error');
    };
    return fault;
  }

  test('at the gateway puts off that deployment, fails no device and stops no other', async () => {
    const fleet = await OperatedFleet.of({ a: '', b: '' });
    await fleet.cut('a');
    const id = await fleet.deploy(V1, 'a', { probation: 0, maxFailures: '0' });
    await fleet.gateway.reboot();
    const fault = failOnce(fleet.gateway, 'library/');
    await fleet.mend('a');
    await fleet.deploy(V2, 'b');
    expect([fault.hasStruck, fleet.versions()]).toEqual([true, [undefined, '2.0.0']]);
    await fleet.pass(MINUTE);
    expect(await fleet.progress(id)).toEqual({ state: 'complete', a: 'done' });
    expect(fleet.gateway.log).toContain('cannot deploy just now: input/output error');
  });

  test('of the base for a delta has the whole bundle sent', async () => {
    const fleet = await fleetOnV1({ a: '' });
    const fault = failOnce(fleet.gateway, 'library/');
    await fleet.deploy(V2, 'a');
    expect([fault.hasStruck, fleet.versions()]).toEqual([true, ['2.0.0']]);
  });

  test('on a device ends one order, which is given again', async () => {
    const fleet = await fleetOnV1({ a: '' });
    const fault = failOnce(fleet.device('a'), 'bundle/');
    const id = await fleet.deploy(V2, 'a', { probation: 0 });
    await fleet.pass(MINUTE);
    expect([fault.hasStruck, await fleet.progress(id)]).toEqual([true, { state: 'complete', a: 'done' }]);
  });

  test('because the bundle is gone is named, and deploying it again mends it', async () => {
    const fleet = await OperatedFleet.of({ a: '' });
    await fleet.cut('a');
    const id = await fleet.deploy(V1, 'a');
    const { disk } = fleet.gateway;
    const [[key]] = await disk.range('gateway', 'library/', '', 1);
    await disk.commit('gateway', await disk.claim('gateway'), [[key, undefined]]);
    await fleet.gateway.reboot();
    await fleet.mend('a');
    expect((await fleet.progress(id)).a).toContain('has lost its copy');
    await fleet.deploy(V1, 'a');
    expect([fleet.versions(), await disk.get('gateway', key)]).toEqual([['1.0.0'], expect.any(Uint8Array)]);
  });
});

test('a gateway that has lost a row of each kind starts, says which trust list is gone, and deploys', async () => {
  const fleet = await fleetOnV1({ a: '' });
  for (let lists = 0; lists < 3; lists++) await fleet.trust((list) => ({ ...list, number: list.number + 1 }));
  const lists = fleet.gateway.up.deployer.trust.documents.map(toBase64);
  const entries = await fleet.get('audit');
  const { disk } = fleet.gateway;
  for (const prefix of ['trust-list/', 'rollout/', 'library/', 'audit/', 'audit-count']) {
    const [key] = (await disk.range('gateway', '', '', 1e6)).find(([key]) => key.startsWith(prefix));
    await disk.commit('gateway', await disk.claim('gateway'), [[key, undefined]]);
  }
  await fleet.gateway.reboot();
  await fleet.pass(MINUTE);
  expect(JSON.stringify(await fleet.get('alerts'))).toContain('trust list 1 has been lost');
  await fleet.post('trust', { lists });
  await fleet.deploy(V2, 'a');
  expect([fleet.versions(), (await fleet.get('audit')).slice(0, entries.length - 1)]).toEqual([
    ['2.0.0'],
    entries.slice(1),
  ]);
});
