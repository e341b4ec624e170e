import { describe, expect, test } from 'vitest';
import { RESTORE_MARK } from '../../gateway/features/backup/restoration.ts';
import { parseJoinToken } from '../../runtime/link/join-token.ts';
import { Cluster } from '../support/branches.ts';
import { MailSystem } from '../support/links.ts';
import { FAILS_ITS_TICKS, MINUTE, OperatedFleet, release } from '../support/operated-fleet.ts';
import { restore } from '../support/restoring.ts';

const [V1, V2, V3] = ['1.0.0', '2.0.0', '3.0.0'].map((version) => release(version));
const AT_ONCE = { probation: 0 };

async function confirm(fleet) {
  await fleet.post('restore/confirm');
  await fleet.pass(10 * MINUTE);
}

/** Release 0.1.0 has no order `report`, and refuses it as it does any that it does not know. */
function forgetHowToReport({ node }) {
  const receive = node.router.receive.bind(node.router);
  node.router.receive = ({ message, ...parcel }, from) => {
    const content = message.content?.action === 'report' ? { action: 'unheard-of' } : message.content;
    receive({ ...parcel, message: { ...message, content } }, from);
  };
}

async function removeAgent(fleet, to) {
  await fleet.post('removals', { name: 'probe', to });
  await fleet.pass(2000);
}

const configOf = (fleet, device) => fleet.gateway.call(`probe@${device}`, 'config');
const alertsOf = async (fleet) => JSON.stringify(await fleet.get('alerts'));

const WAYS_BACK = {
  'by midge restore': (fleet, backup) => restore(fleet, backup).then(() => confirm(fleet)),
  'by midge restore, with devices of release 0.1.0': (fleet, backup) => {
    fleet.devices.forEach(forgetHowToReport);
    return WAYS_BACK['by midge restore'](fleet, backup);
  },
  'by copying its folder back': async (fleet, backup) => {
    await Object.assign(fleet.gateway, { disk: backup }).reboot();
    await fleet.pass(10 * MINUTE);
  },
};

describe.each(Object.entries(WAYS_BACK))('a gateway that is restored %s', (_, goBack) => {
  async function backedUp(fields = AT_ONCE) {
    const fleet = await OperatedFleet.of({ a: 'site=north', b: 'site=north' });
    const id = await fleet.deploy(V1, 'site=north', { config: { level: 'old' }, ...fields });
    return { fleet, id, backup: await fleet.gateway.backup() };
  }

  test('does not put back an agent that was removed since, until it is deployed again', async () => {
    const { fleet, id, backup } = await backedUp();
    await removeAgent(fleet, 'a');
    await goBack(fleet, backup);
    await fleet.gateway.reboot();
    await fleet.pass(MINUTE);
    expect([fleet.versions(), await fleet.progress(id)]).toMatchObject([
      [undefined, '1.0.0'],
      { a: 'superseded', b: 'done' },
    ]);
    await fleet.deploy(V2, 'a');
    expect([fleet.versions(), await configOf(fleet, 'a')]).toEqual([['2.0.0', '1.0.0'], {}]);
  });

  test('leaves a later config in place through later deployments, until one sets another', async () => {
    const { fleet, backup } = await backedUp();
    await fleet.deploy(V1, 'a', { config: { level: 'later' }, ...AT_ONCE });
    await goBack(fleet, backup);
    const id = await fleet.deploy(V2, 'all', AT_ONCE);
    expect([await fleet.progress(id), await configOf(fleet, 'a'), await configOf(fleet, 'b')]).toEqual([
      { state: 'complete', a: 'done', b: 'done' },
      { level: 'later' },
      { level: 'old' },
    ]);
    await fleet.deploy(V3, 'all', { config: { level: 'new' } });
    expect(await configOf(fleet, 'a')).toEqual({ level: 'new' });
  });

  test('leaves its config to an agent that the backup has never heard of', async () => {
    const fleet = await OperatedFleet.of({ a: '' });
    const backup = await fleet.gateway.backup();
    await fleet.deploy(V1, 'a', { config: { level: 'later' }, ...AT_ONCE });
    await goBack(fleet, backup);
    await fleet.deploy(V2, 'a');
    expect([fleet.versions(), await configOf(fleet, 'a')]).toEqual([['2.0.0'], { level: 'later' }]);
  });

  test("does not take a device back to its former site's config", async () => {
    const { fleet } = await backedUp();
    await fleet.deploy(V1, 'site=south', { config: { level: 'south' }, ...AT_ONCE });
    const backup = await fleet.gateway.backup();
    await fleet.post('labels', { to: 'a', set: ['site=south'] });
    await fleet.pass(2000);
    await goBack(fleet, backup);
    expect(await configOf(fleet, 'a')).toEqual({ level: 'south' });
  });

  test('does not carry out a waiting removal on an agent that was deployed again since', async () => {
    const { fleet } = await backedUp();
    await fleet.cut('a');
    await removeAgent(fleet, 'a');
    const backup = await fleet.gateway.backup();
    await fleet.mend('a');
    await fleet.deploy(V2, 'a', AT_ONCE);
    await fleet.gateway.call('probe@a', 'add');
    await goBack(fleet, backup);
    expect([fleet.versions()[0], await fleet.gateway.call('probe@a', 'add')]).toEqual(['2.0.0', 2]);
  });

  test('learns how a probation ended, though it had sent nothing since', async () => {
    const { fleet, id, backup } = await backedUp({});
    await fleet.pass(2 * MINUTE);
    await goBack(fleet, backup);
    expect([await fleet.progress(id), await fleet.gateway.inbox()]).toMatchObject([{ a: 'done', b: 'done' }, []]);
  });

  test('says once that its devices have a later trust list', async () => {
    const { fleet, backup } = await backedUp();
    await fleet.trust((list) => ({ ...list, number: 1 }));
    await goBack(fleet, backup);
    expect((await alertsOf(fleet)).match(/has trust list 1 and the gateway only 0/g)).toHaveLength(1);
  });

  test('says that it was', async () => {
    const { fleet, backup } = await backedUp();
    await removeAgent(fleet, 'all');
    await goBack(fleet, backup);
    expect(JSON.stringify([await fleet.get('alerts'), await fleet.get('alerts/acknowledged')])).toMatch(
      /restored from a backup|data is an older copy/,
    );
  });
});

describe('what nobody can know after a restore', () => {
  test('the alert that asks for a confirmation ends with it', async () => {
    const fleet = await OperatedFleet.of({ a: '' });
    await restore(fleet, await fleet.gateway.backup());
    await fleet.pass(1000);
    expect(await alertsOf(fleet)).toMatch(/until its owner confirms/);
    await confirm(fleet);
    expect(await fleet.get('alerts')).toEqual([]);
  });

  test('a change pauses the rollout for the whole fleet, though a later one was for its site', async () => {
    const fleet = await OperatedFleet.of({ a: 'site=north' });
    const ids = [];
    for (const [bundle, to] of [
      [V1, 'all'],
      [V1, 'all'],
      [V2, 'site=north'],
    ])
      ids.push(await fleet.deploy(bundle, to, AT_ONCE));
    const backup = await fleet.gateway.backup();
    await fleet.deploy(V3, 'all', AT_ONCE);
    await restore(fleet, backup);
    await confirm(fleet);
    const states = await Promise.all(ids.map(async (id) => (await fleet.progress(id)).state));
    expect(states).toEqual(['complete', 'paused', 'paused']);
  });

  test('no device or token is let in until the owner has confirmed, through a restart too', async () => {
    const fleet = await OperatedFleet.of({ kept: '', stolen: '' });
    const tokens = {};
    for (const name of ['ci', 'leaked'])
      tokens[name] = (await fleet.post('tokens', { name, actions: ['admin'] })).token;
    await fleet.post('devices', { name: 'pump', uses: 5 });
    const backup = await fleet.gateway.backup();
    const takeAway = async () => {
      await fleet.api('DELETE', 'devices/:name', { name: 'stolen' });
      await fleet.api('DELETE', 'tokens/:name', { name: 'leaked' });
    };
    await takeAway();
    await restore(fleet, backup);
    await fleet.pass(5 * MINUTE);
    await fleet.gateway.reboot();
    await fleet.pass(5 * MINUTE);
    expect(fleet.devices.map(({ name }) => fleet.statusOf(name).state)).toEqual(['offline', 'offline']);
    await expect(fleet.get('devices', {}, tokens.leaked)).rejects.toThrow('until its owner confirms');
    await expect(fleet.post('restore/confirm', {}, tokens.leaked)).rejects.toThrow('until its owner confirms');
    expect(await fleet.get('restore')).toMatchObject({
      devices: [{ name: 'kept' }, { name: 'stolen' }],
      tokens: [{ name: 'ci' }, { name: 'leaked' }],
      invites: [{ name: 'pump', usesLeft: 5 }],
    });

    await takeAway();
    await confirm(fleet);
    await expect(fleet.post('restore/confirm')).rejects.toThrow('no restore that waits');
    await fleet.gateway.reboot();
    await fleet.pass(MINUTE);
    expect([(await fleet.get('devices', {}, tokens.ci)).devices, fleet.device('stolen').up.refusal]).toMatchObject([
      [{ name: 'kept', state: 'online' }],
      'removed',
    ]);
  });

  test('a device that joins later is not given what the others have had removed, until that is resumed', async () => {
    const fleet = await OperatedFleet.of({ a: '', away: '' });
    await fleet.deploy(V1, 'all', AT_ONCE);
    const id = await fleet.deploy(V2, 'all', AT_ONCE);
    const backup = await fleet.gateway.backup();
    await removeAgent(fleet, 'all');
    await fleet.cut('away');
    await restore(fleet, backup);
    await confirm(fleet);
    await fleet.join('late', parseJoinToken((await fleet.post('devices', { name: 'late' })).token));
    expect([fleet.versions(), await alertsOf(fleet)]).toEqual([
      [undefined, undefined, undefined],
      expect.stringContaining(`midge rollout resume ${id}`),
    ]);
    await fleet.post('rollouts/:id/resume', { id });
    await fleet.mend('away');
    await fleet.pass(MINUTE);
    expect([fleet.versions(), (await fleet.progress(id)).state]).toEqual([[undefined, undefined, '2.0.0'], 'complete']);
  });

  test.each([
    ['waits to be resumed', false, '1.0.0'],
    ['goes on if the owner has said that nothing has changed', true, '2.0.0'],
  ])('a rollout that was under way, with an order in its queue, %s', async (_, isConfirmed, version) => {
    const fleet = await OperatedFleet.of({ a: '' });
    await fleet.deploy(V1, 'a', AT_ONCE);
    fleet.links.a.isCut = true;
    await fleet.deploy(V2, 'a');
    await restore(fleet, await fleet.gateway.backup(), isConfirmed);
    if (!isConfirmed) await confirm(fleet);
    await fleet.mend('a');
    await fleet.pass(MINUTE);
    expect(fleet.versions()).toEqual([version]);
  });

  test('a rollout that has failed since is halted', async () => {
    const fleet = await OperatedFleet.of({ a: '', b: '' });
    await fleet.deploy(V1, 'all', AT_ONCE);
    for (const name of ['a', 'b']) await fleet.cut(name);
    const id = await fleet.deploy(release('2.0.0', FAILS_ITS_TICKS), 'all', { canary: '1' });
    const backup = await fleet.gateway.backup();
    await fleet.mend('a');
    await fleet.pass(MINUTE);
    await restore(fleet, backup);
    await confirm(fleet);
    expect(await fleet.get('rollouts/:id', { id })).toMatchObject({ state: 'halted', counts: { failed: 1, held: 1 } });
  });
});

test('a deployment that is made after a restore waits for the device to report, and then counts', async () => {
  const fleet = await OperatedFleet.of({ a: '' });
  await fleet.deploy(V1, 'a', { config: { level: 'old' }, ...AT_ONCE });
  const backup = await fleet.gateway.backup();
  await fleet.deploy(V1, 'a', { config: { level: 'later' }, ...AT_ONCE });
  await restore(fleet, backup);
  const id = await fleet.deploy(V2, 'a');
  await fleet.gateway.reboot();
  await confirm(fleet);
  expect([await fleet.progress(id), await configOf(fleet, 'a')]).toEqual([
    { state: 'complete', a: 'done' },
    { level: 'later' },
  ]);
});

test.each([
  ['this release', () => undefined],
  ['release 0.1.0', forgetHowToReport],
])('a device of %s that has only mail is sent none until the confirmation, and is then asked', async (_, prepare) => {
  const fleet = new OperatedFleet();
  const mail = new MailSystem(fleet);
  mail.serve(fleet.addDevice('far'));
  await fleet.start();
  await fleet.deploy(V1, 'far', AT_ONCE);
  await fleet.pass(10 * MINUTE);
  const backup = await fleet.gateway.backup();
  await removeAgent(fleet, 'far');
  await fleet.pass(10 * MINUTE);
  prepare(fleet.device('far'));
  const sent = mail.sent.length;
  await restore(fleet, backup);
  await fleet.pass(10 * MINUTE);
  expect(mail.sent).toHaveLength(sent);
  await confirm(fleet);
  const unreported = fleet.devices.filter(({ name }) => fleet.gateway.up.deployer.resync.causeFor(name));
  expect([fleet.versions(), fleet.statusOf('far').agents, unreported]).toEqual([[undefined], [], []]);
});

test('of several gateways, one that does not lead lets no device in before the confirmation either', async () => {
  const fleet = new OperatedFleet();
  new Cluster(fleet, 1);
  const [branch] = fleet.branches;
  fleet.nextAnswerer = () => branch;
  fleet.plugIn('a');
  await fleet.start();
  const { disk } = fleet.gateway;
  for (const box of [fleet.gateway, branch]) box.crash();
  await disk.commit('gateway', await disk.claim('gateway'), [RESTORE_MARK.write({ isConfirmed: false })]);
  for (const box of [fleet.gateway, branch]) await box.reboot();
  await fleet.pass(10 * MINUTE);
  expect(fleet.device('a').up.link).toBeUndefined();
  await confirm(fleet);
  await fleet.deploy(V1, 'a');
  expect([fleet.statusOf('a').gateway, fleet.versions()]).toEqual(['http://branch-0', ['1.0.0']]);
});
