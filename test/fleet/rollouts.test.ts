import { describe, expect, test } from 'vitest';
import { PALM } from '../../runtime/base/profiles.ts';
import { bundleIdOf } from '../../runtime/bundle/bundle.ts';
import { signRollbackOrder } from '../../runtime/bundle/rollback-order.ts';
import { toBase64, toHex } from '../../runtime/encoding/bytes.ts';
import { parseJoinToken } from '../../runtime/link/join-token.ts';
import { MailSystem, SerialLink } from '../support/links.ts';
import { FAILS_ITS_TICKS, MINUTE, OperatedFleet, release } from '../support/operated-fleet.ts';
import { ROOT_SECRET } from '../support/world.ts';

const [V1, V2, V3] = ['1.0.0', '2.0.0', '3.0.0'].map((version) => release(version));
const BAD_V2 = release('2.0.0', FAILS_ITS_TICKS);
const numbered = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`d${index}`, '']));
const countOf = (fleet, version) => fleet.versions().filter((running) => running === version).length;
const sharedToken = async (fleet, fields) =>
  parseJoinToken((await fleet.post('devices', { name: 'pump', ...fields })).token);

async function settledOn(bundle, devices, options) {
  const fleet = await OperatedFleet.of(devices, options);
  await fleet.deploy(bundle, 'all', { probation: 0 });
  return fleet;
}

describe('what each device should run', () => {
  test('goes to the devices of a label, and to one that is offline when it next connects', async () => {
    const fleet = await OperatedFleet.of({ a: 'site=north', b: 'site=north', c: 'site=south' });
    await fleet.cut('b');
    await fleet.deploy(V1, 'site=north');
    const id = await fleet.deploy(V2, 'site=north');
    expect(await fleet.progress(id)).toEqual({ state: 'running', a: 'probation', b: 'offline' });
    await fleet.gateway.reboot();
    await fleet.mend('b');
    await fleet.pass(MINUTE);
    expect([fleet.versions(), await fleet.progress(id), await fleet.progress(id - 1)]).toEqual([
      ['2.0.0', '2.0.0', undefined],
      { state: 'complete', a: 'done', b: 'done' },
      { state: 'complete', a: 'superseded', b: 'superseded' },
    ]);
  });

  test('one token admits many devices, each with its own key, and each gets what its labels call for', async () => {
    const fleet = await OperatedFleet.of({});
    await fleet.deploy(V1, 'site=north', { config: { unit: 'kg' } });
    await fleet.deploy(V2, 'site=north');
    const token = await sharedToken(fleet, { uses: 2, labels: ['site=north'] });
    const joined = [];
    for (const [index, name] of ['pump-7', 'pump-7', undefined, undefined].entries())
      joined.push(await fleet.join(`box${index}`, token, { name }));
    expect(joined.map(({ rejection }) => rejection?.message.slice(0, 30))).toEqual([
      undefined,
      'the fleet already has a device',
      undefined,
      'this join token has been used ',
    ]);
    expect(joined[2].up.name).toMatch(/^pump-[0-9a-f]{10}$/);
    expect([fleet.versions(), await fleet.gateway.call('probe@pump-7', 'config')]).toEqual([
      ['2.0.0', undefined, '2.0.0', undefined],
      { unit: 'kg' },
    ]);
    await expect(fleet.join('box', token, { name: 'valve-1' })).rejects.toThrow('start with "pump-"');
  });

  test('a shared token can be withdrawn', async () => {
    const fleet = await OperatedFleet.of({});
    const token = await sharedToken(fleet, { uses: 5 });
    await fleet.api('DELETE', 'invites/:name', { name: 'pump' });
    expect((await fleet.join('late', token)).rejection.message).toContain('expired');
  });

  test('a later joiner on which the newest version fails gets the one before', async () => {
    const fleet = await OperatedFleet.of({});
    await fleet.deploy(V1, 'all');
    await fleet.deploy(release('2.0.0', 'start() { null.x; }'), 'all');
    await fleet.join('late', await sharedToken(fleet, { uses: 1 }));
    expect(fleet.versions()).toEqual(['1.0.0']);
  });

  test("follows a device's labels: another site's config comes, and an app that is left over keeps its state", async () => {
    const fleet = await OperatedFleet.of({ a: 'site=north' });
    const move = (set) => fleet.post('labels', { to: 'a', set: [set] }).then(() => fleet.pass(2000));
    await fleet.deploy(V1, 'site=south', { config: { at: 'south' } });
    await fleet.deploy(V1, 'site=north', { config: { at: 'north' } });
    await fleet.gateway.call('probe@a', 'add');
    await move('site=south');
    expect(await fleet.gateway.call('probe@a', 'config')).toEqual({ at: 'south' });
    await move('site=depot');
    expect(fleet.statusOf('a').agents).toMatchObject([{ parked: true }]);
    await move('site=south');
    expect(await fleet.gateway.call('probe@a', 'add')).toBe(2);
  });

  test('a replacement, and a device restored from a backup, are brought up to date', async () => {
    const fleet = await settledOn(V1, { a: '', b: 'site=north' });
    const backup = await fleet.device('a').backup();
    await fleet.deploy(V2, 'a');
    await fleet.deploy(V3, 'site=north');
    await Object.assign(fleet.device('a'), { disk: backup }).reboot();
    fleet.device('b').crash();
    await fleet.join('b2', parseJoinToken((await fleet.post('devices', { name: 'b', replace: true })).token));
    await fleet.pass(MINUTE);
    expect(fleet.versions()).toEqual(['2.0.0', undefined, '3.0.0']);
  });

  test('a gateway restored from a backup leaves newer agents alone, and its next rollout counts', async () => {
    const fleet = await settledOn(V1, { a: '' });
    const backup = await fleet.gateway.backup();
    await fleet.deploy(V2, 'a');
    await Object.assign(fleet.gateway, { disk: backup }).reboot();
    await fleet.pass(MINUTE);
    expect(fleet.statusOf('a').agents).toMatchObject([{ version: '2.0.0' }]);
    expect(await fleet.progress(await fleet.deploy(V3, 'a'))).toMatchObject({ a: 'probation' });
  });

  test('a gateway restored from a backup deploys to a device that was away and bears a higher rollout id', async () => {
    const fleet = await settledOn(V1, { a: '' });
    const backup = await fleet.gateway.backup();
    for (const bundle of [V1, V2]) await fleet.deploy(bundle, 'a');
    await fleet.cut('a');
    await Object.assign(fleet.gateway, { disk: backup }).reboot();
    await fleet.deploy(V3, 'a');
    await fleet.mend('a');
    expect(fleet.versions()).toEqual(['3.0.0']);
  });

  describe('after a gateway is restored from a backup', () => {
    const change = (fleet, level) => fleet.deploy(V1, 'a', { config: { level }, probation: 0 });
    const levelOf = async (fleet) => (await fleet.gateway.call('probe@a', 'config')).level;

    test.each([1, 2, 3])('a change of config arrives, though %i later ones were lost', async (lost) => {
      const fleet = await settledOn(V1, { a: '' });
      const backup = await fleet.gateway.backup();
      for (let count = 0; count < lost; count++) await change(fleet, `lost ${count}`);
      await fleet.cut('a');
      await Object.assign(fleet.gateway, { disk: backup }).reboot();
      const id = await change(fleet, 'new');
      await fleet.mend('a');
      await fleet.pass(MINUTE);
      expect([await fleet.progress(id), await levelOf(fleet)]).toEqual([{ state: 'complete', a: 'done' }, 'new']);
    });

    test('a later change stays, the probation before it ends, and its id is not used again', async () => {
      const fleet = await settledOn(V1, { a: '' });
      const id = await fleet.deploy(V2, 'a', { config: { level: 'old' } });
      const backup = await fleet.gateway.backup();
      const lost = await fleet.deploy(V2, 'a', { config: { level: 'later' } });
      await Object.assign(fleet.gateway, { disk: backup }).reboot();
      await fleet.pass(10 * MINUTE);
      expect([await fleet.progress(id), await levelOf(fleet)]).toEqual([
        { state: 'complete', a: 'superseded' },
        'later',
      ]);
      await fleet.gateway.reboot();
      expect(await fleet.deploy(V3, 'a')).toBeGreaterThan(lost);
    });
  });

  test('a device cannot fill the gateway with names, nor crowd out an agent that is deployed', async () => {
    const fleet = await OperatedFleet.of({ a: '' });
    const agents = Object.fromEntries(Array.from({ length: 5000 }, (_, index) => [`x${index}`, ['x', '1.0.0']]));
    fleet.gateway.up.fleet.find('a').readReport({ agents });
    expect(await fleet.progress(await fleet.deploy(V1, 'a', { probation: 0 }))).toMatchObject({ a: 'done' });
    await fleet.gateway.reboot();
    expect(fleet.statusOf('a').agents).toHaveLength(4097);
    expect(fleet.gateway.log.match(/more than 4096 agents/g)).toHaveLength(1);
  });

  test('the bundle of a removed agent goes once its rollout is too old to be history', async () => {
    const fleet = await settledOn(V1, { a: '' });
    await fleet.post('removals', { name: 'probe', to: 'all' });
    await fleet.pass(2000);
    const { bundles, rollouts } = fleet.gateway.up.deployer;
    rollouts.reserve(999);
    const deployOther = () => fleet.deploy(release('1.0.0', '', { name: 'other' }), 'a');
    await deployOther();
    expect(bundles.has(bundleIdOf(V1))).toBe(true);
    await deployOther();
    expect([bundles.has(bundleIdOf(V1)), rollouts.all.map(({ id }) => id)]).toEqual([false, [2, 1000, 1001]]);
  });

  test('only the latest few join tokens that have ended are kept for a name', async () => {
    const fleet = await OperatedFleet.of({});
    for (let count = 0; count < 30; count++) await fleet.post('devices', { name: 'a' });
    expect(await fleet.gateway.disk.range('gateway', 'invite/', '', 100)).toHaveLength(9);
    expect(await fleet.api('DELETE', 'invites/:name', { name: 'a' })).toMatchObject({ withdrawn: 1 });
  });

  test('a device that reports a huge rollout id does not make later rollouts share one', async () => {
    const fleet = await settledOn(V1, { a: '' });
    fleet.gateway.up.fleet.find('a').readReport({ agents: { odd: [1, null, 'x', `${2 ** 32 - 1}`, {}] } });
    expect(await fleet.deploy(V2, 'a')).toBeLessThan(await fleet.deploy(V3, 'a'));
  });

  test('a device that is reached by mail gets what fell due while the gateway had no mailbox', async () => {
    const fleet = new OperatedFleet();
    new MailSystem(fleet).serve(fleet.addDevice('far'));
    await fleet.start();
    await fleet.pass(10 * MINUTE);
    const { mailer } = fleet.gateway;
    await Object.assign(fleet.gateway, { mailer: undefined }).reboot();
    const id = await fleet.deploy(V1, 'far');
    await Object.assign(fleet.gateway, { mailer }).reboot();
    await fleet.pass(10 * MINUTE);
    expect(await fleet.progress(id)).toEqual({ state: 'complete', far: 'done' });
  });

  test('a removal that is paused leaves an offline device its agent until it is resumed', async () => {
    const fleet = await settledOn(V1, { a: '' });
    await fleet.cut('a');
    const { id } = await fleet.post('removals', { name: 'probe', to: 'all' });
    await fleet.post('rollouts/:id/pause', { id });
    await fleet.mend('a');
    expect([fleet.versions(), await fleet.progress(id)]).toEqual([['1.0.0'], { state: 'paused', a: 'held' }]);
    await fleet.post('rollouts/:id/resume', { id });
    await fleet.pass(2000);
    expect(fleet.versions()).toEqual([undefined]);
  });

  test('a rollout that no device has yet can be ended after a removal from other devices, once', async () => {
    const fleet = await OperatedFleet.of({});
    await fleet.deploy(V1, 'site=north');
    for (const to of ['site=south', 'site=north']) await fleet.post('removals', { name: 'probe', to });
    await expect(fleet.post('removals', { name: 'probe', to: 'site=north' })).rejects.toThrow('no agent "probe"');
  });

  test('a config outlasts twenty rollouts after the one that would have replaced it failed', async () => {
    const fleet = await OperatedFleet.of({ a: '' });
    await fleet.deploy(V1, 'all', { config: { unit: 'kg' } });
    await fleet.deploy(release('1.0.1', 'start() { null.x; }'), 'all', { config: { unit: 'lb' } });
    for (let minor = 1; minor <= 22; minor++) await fleet.deploy(release(`1.${minor}.0`), 'all', { probation: 0 });
    expect(await fleet.gateway.call('probe@a', 'config')).toEqual({ unit: 'kg' });
  });

  test('a number or a boolean that is put in quotes in a config is named', async () => {
    const fleet = await OperatedFleet.of({});
    const bundle = release('1.0.0', '', { config: { limit: 1, isOn: true, label: 'x' } });
    for (const config of [{ limit: '2.5' }, { isOn: 'false' }])
      await expect(fleet.deploy(bundle, 'all', { config })).rejects.toThrow('Take the quotes off');
    expect(await fleet.deploy(bundle, 'all', { config: { limit: 'none', label: '2' } })).toBe(1);
  });

  test('a removal reaches an offline device even if a deployment follows, and ends what later joiners get', async () => {
    const fleet = await settledOn(V1, { a: '', b: '' });
    await fleet.gateway.call('probe@a', 'add');
    await fleet.cut('a');
    const { id } = await fleet.post('removals', { name: 'probe', to: 'all' });
    await fleet.deploy(V2, 'a');
    expect(await fleet.progress(id)).toEqual({ state: 'running', a: 'offline', b: 'done' });
    await fleet.mend('a');
    await fleet.join('late', await sharedToken(fleet, { uses: 1 }));
    expect([fleet.versions(), await fleet.gateway.call('probe@a', 'add')]).toEqual([
      ['2.0.0', undefined, undefined],
      1,
    ]);
  });

  test('a dry run says what each device would do, and changes nothing', async () => {
    const fleet = await OperatedFleet.of({ a: '', b: '', c: '' });
    await fleet.deploy(V1, 'a');
    await fleet.deploy(V3, 'b');
    const { devices } = await fleet.post('rollouts', { bundle: toBase64(V2), to: 'all', dryRun: true });
    await fleet.pass(MINUTE);
    expect([devices.map(({ change }) => change), fleet.versions()]).toEqual([
      ['upgrade', 'refuse', 'install'],
      ['1.0.0', '3.0.0', undefined],
    ]);
  });

  test('what a device could not run costs its link nothing, and a mistyped config is named', async () => {
    const fleet = await OperatedFleet.of({ palm: '' }, { profile: PALM });
    await fleet.pass(1000);
    const before = fleet.statusOf('palm').sentBytes;
    expect(
      (await fleet.progress(await fleet.deploy(release('1.0.0', '', { profiles: ['pi'] }), 'all'))).palm,
    ).toContain('is a palm');
    expect(fleet.statusOf('palm').sentBytes).toBe(before);
    await expect(
      fleet.deploy(release('1.0.0', '', { config: { unit: 1 } }), 'all', { config: { units: 2 } }),
    ).rejects.toThrow('Did you mean "unit"');
  });

  test('200 rollouts leave the gateway with as much as 50 did, and an early config still holds', async () => {
    const fleet = await OperatedFleet.of({ a: '' });
    const kept = [];
    await fleet.deploy(V1, 'a', { config: { early: true } });
    for (let minor = 1; minor <= 200; minor++) {
      await fleet.deploy(release(`1.${minor}.0`), 'all', { probation: 0 });
      const keys = (await fleet.gateway.disk.range('gateway', '', '', 1e6)).map(([key]) => key);
      if (minor === 50 || minor === 200) kept.push(keys.filter((key) => !/^(audit|deliveries)/.test(key)).length);
    }
    expect([kept[1], await fleet.gateway.call('probe@a', 'config')]).toEqual([kept[0], { early: true }]);
  });
});

describe('going back', () => {
  test('a device goes back by itself while offline, and says why when it can', async () => {
    const fleet = await settledOn(V1, { a: '' });
    const id = await fleet.deploy(BAD_V2, 'a');
    await fleet.cut('a');
    expect([fleet.versions(), (await fleet.progress(id)).a]).toEqual([['1.0.0'], 'silent']);
    await fleet.mend('a');
    await fleet.pass(10 * MINUTE);
    expect([fleet.versions(), (await fleet.progress(id)).a]).toEqual([
      ['1.0.0'],
      '"tick" failed 3 times in a row, with handler-error: bug',
    ]);
    expect(fleet.device('a').log.match(/failed its probation/g)).toHaveLength(1);
  });

  test('the replaced state of a device that is reached only by mail comes to the inbox', async () => {
    const fleet = new OperatedFleet();
    new MailSystem(fleet).serve(fleet.addDevice('far'));
    await fleet.start();
    for (const bundle of [V1, V2]) {
      await fleet.deploy(bundle, 'far');
      await fleet.pass(10 * MINUTE);
    }
    const question = { node: 'far', name: 'probe', before: 'swap', wait: 100 };
    await expect(fleet.get('nodes/:node/agents/:name/state', question)).rejects.toThrow('midge inbox');
    await expect(fleet.get('nodes/:node/logs', { node: 'far' })).rejects.toThrow('only by mail');
    await fleet.pass(10 * MINUTE);
    expect(await fleet.gateway.inbox()).toMatchObject([{ content: { version: '1.0.0', state: { count: 0 } } }]);
  });

  test('a rollback gives each device the order for the bundle that it runs', async () => {
    const fleet = await settledOn(V2, { a: '', b: '' });
    await fleet.deploy(V3, 'b', { probation: 0 });
    const { newer } = await fleet.post('rollouts', { bundle: toBase64(V1), to: 'all', rollback: [], dryRun: true });
    const rollback = newer.map((from) =>
      toBase64(signRollbackOrder({ app: 'probe', from, to: bundleIdOf(V1), counter: 1 }, ROOT_SECRET)),
    );
    await fleet.deploy(V1, 'all', { rollback });
    expect(fleet.versions()).toEqual(['1.0.0', '1.0.0']);
  });
});

describe('waves', () => {
  const STAGED = { canary: '10%', wave: '40%' };

  test('each waits until the one before is past probation, through a restart of the gateway', async () => {
    const fleet = await settledOn(V1, numbered(10));
    const id = await fleet.deploy(V2, 'all', STAGED);
    const seen = [];
    for (let wave = 0; wave < 4; wave++) {
      seen.push(countOf(fleet, '2.0.0'));
      await fleet.gateway.reboot();
      await fleet.pass(MINUTE + 5000);
    }
    expect([seen, (await fleet.progress(id)).state]).toEqual([[1, 5, 9, 10], 'complete']);
  });

  test('a canary that fails halts the rollout, and later joiners get the version before', async () => {
    const fleet = await settledOn(V1, numbered(4));
    const id = await fleet.deploy(BAD_V2, 'all', STAGED);
    const late = await fleet.join('late', await sharedToken(fleet, { uses: 1 }));
    await fleet.pass(10 * MINUTE);
    expect(await fleet.get('rollouts/:id', { id })).toMatchObject({ state: 'halted', counts: { failed: 1, held: 4 } });
    expect([countOf(fleet, '1.0.0'), late.log]).toEqual([5, expect.not.stringContaining('bug')]);
    await fleet.post('rollouts/:id/accept', { id, failures: 1 });
    await fleet.pass(10 * MINUTE);
    expect(await fleet.get('rollouts/:id', { id })).toMatchObject({ state: 'halted', counts: { failed: 3, held: 2 } });
  });

  test('an offline device is no canary, and a canary that goes silent holds the rest back', async () => {
    const fleet = await settledOn(V1, numbered(3));
    await fleet.cut('d0');
    const id = await fleet.deploy(V2, 'all', { canary: '1' });
    await fleet.cut('d1');
    expect(await fleet.progress(id)).toEqual({ state: 'running', d0: 'held', d1: 'silent', d2: 'held' });
    await fleet.post('rollouts/:id/skip', { id, wave: 1 });
    await fleet.pass(2000);
    expect(fleet.versions()).toEqual(['1.0.0', '2.0.0', '2.0.0']);
  });

  test('the place of a silent canary that is removed from the fleet goes to another device', async () => {
    const fleet = await settledOn(V1, numbered(3));
    await fleet.deploy(V2, 'all', { canary: '1' });
    await fleet.cut('d0');
    await fleet.api('DELETE', 'devices/:name', { name: 'd0' });
    await fleet.pass(5 * MINUTE);
    expect(countOf(fleet, '2.0.0')).toBe(3);
  });

  test('a rollout that is overtaken by one which fails everywhere still goes in waves', async () => {
    const fleet = await settledOn(V1, numbered(4));
    const id = await fleet.deploy(V2, 'all', { canary: '1' });
    await fleet.deploy(release('3.0.0', 'start() { null.x; }'), 'all');
    expect(countOf(fleet, '2.0.0')).toBe(1);
    await fleet.pass(5 * MINUTE);
    expect([countOf(fleet, '2.0.0'), (await fleet.progress(id)).state]).toEqual([4, 'complete']);
  });

  test('pause holds it, resume lets it go on, and abort takes back what has not arrived', async () => {
    const fleet = await settledOn(V1, numbered(3));
    const id = await fleet.deploy(V2, 'all', { canary: '1', wave: '1' });
    await fleet.post('rollouts/:id/pause', { id });
    await fleet.pass(10 * MINUTE);
    expect(countOf(fleet, '2.0.0')).toBe(1);
    fleet.links.d1.isCut = true;
    await fleet.post('rollouts/:id/resume', { id });
    await fleet.pass(1000);
    expect((await fleet.progress(id)).d1).toBe('sending');
    await fleet.post('rollouts/:id/abort', { id });
    await fleet.mend('d1');
    await fleet.pass(10 * MINUTE);
    expect(fleet.versions()).toEqual(['2.0.0', '1.0.0', '1.0.0']);
    await expect(fleet.post('rollouts/:id/resume', { id })).rejects.toThrow('is aborted');
  });
});

describe('transfers', () => {
  const padded = (fleet, size) => {
    const padding = toHex(fleet.randomBytes(size / 2));
    return (version, line = '') => release(version, `/*${padding}*/ ${line}`);
  };
  const bytesFor = async (fleet, bundle) => {
    const before = fleet.links.a.to.device.bytes;
    await fleet.until(() => fleet.statusOf('a').queued === 0);
    const id = await fleet.deploy(bundle, 'a');
    await fleet.until(() => fleet.gateway.up.deployer.commands.openAt('a').length === 0);
    return [fleet.links.a.to.device.bytes - before, (await fleet.progress(id)).a];
  };

  test('the first is compressed, a one-line change is a delta, and a damaged base is made good', async () => {
    const fleet = await OperatedFleet.of({ a: '' }, { Link: SerialLink });
    const version = padded(fleet, 20_000);
    const { disk, node } = fleet.device('a');
    expect(await bytesFor(fleet, version('1.0.0'))).toEqual([expect.toSatisfy((bytes) => bytes < 14_000), 'probation']);
    expect(await bytesFor(fleet, version('1.0.1', 'stop() {}'))).toEqual([
      expect.toSatisfy((bytes) => bytes <= 300),
      'probation',
    ]);
    (await disk.get('device', `bundle/${node.host.status('probe').bundle}`))[5000] ^= 1;
    expect(await bytesFor(fleet, version('1.0.2'))).toEqual([expect.toSatisfy((bytes) => bytes > 10_000), 'probation']);
  });

  test.each(['a', 'gateway'])('the transfer is cut at 90%%, and %s loses power', async (name) => {
    const fleet = await OperatedFleet.of({ a: '' }, { Link: SerialLink });
    const cable = fleet.links.a.to.device;
    const { devices } = await fleet.get('rollouts/:id', {
      id: await fleet.deploy(padded(fleet, 100_000)('1.0.0'), 'a'),
    });
    await fleet.until(() => fleet.device('a').up.channel.counts.receivedBytes > devices[0].bytes);
    expect(fleet.versions()).toEqual([undefined]);
    await (fleet.device(name) ?? fleet.gateway).reboot();
    const before = cable.bytes;
    await fleet.until(() => fleet.versions()[0] === '1.0.0');
    expect(cable.bytes - before).toBeLessThan(devices[0].bytes / 4);
    await fleet.pass(1000);
    expect(await fleet.device('a').disk.range('device', 'assembly/', '', 10)).toEqual([]);
  });
});

test.each([1, 2, 3, 4, 5, 6, 7, 8])(
  'seed %i: through crashes and a bad link, the fleet ends on the last good version',
  async (seed) => {
    const fleet = await OperatedFleet.of(numbered(3), { seed, faults: { drop: 0.1, repeat: 0.1, jitter: 50 } });
    await fleet.deploy(V1, 'all', { probation: 0 });
    await fleet.until(() => countOf(fleet, '1.0.0') === 3);
    const pick = (choices) => choices[Math.floor(fleet.random() * choices.length)];
    let lastGood = '1.0.0';
    for (let major = 2; major < 10; major++) {
      const parts = pick(['', '', FAILS_ITS_TICKS, 'upgrade() { null.x; }']);
      if (parts === '') lastGood = `${major}.0.0`;
      await fleet.post('rollouts', { bundle: toBase64(release(`${major}.0.0`, parts)), to: 'all', probation: 10_000 });
      for (let crashes = 0; crashes < 3; crashes++) {
        await fleet.pass(pick([2, 10, 50, 3000, 12_000]) * fleet.random());
        await pick([fleet.gateway, ...fleet.devices]).reboot();
      }
    }
    await fleet.pass(10 * MINUTE);
    const believed = (await fleet.get('devices')).devices.map(({ agents }) => agents[0].version);
    expect([fleet.versions(), believed]).toEqual([Array(3).fill(lastGood), Array(3).fill(lastGood)]);
    expect((await fleet.get('rollouts')).filter(({ state }) => !/complete|failed/.test(state))).toEqual([]);
  },
);
