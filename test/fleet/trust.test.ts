import { describe, expect, test } from 'vitest';
import { bundleIdOf } from '../../runtime/bundle/bundle.ts';
import { fingerprintOf } from '../../runtime/bundle/signed.ts';
import { withPublisher, withRevoked, withRotated } from '../../runtime/bundle/trust-changes.ts';
import { everyPublisher, signTrustList, trusting } from '../../runtime/bundle/trust-list.ts';
import { toBase64 } from '../../runtime/encoding/bytes.ts';
import { keyPair, MINUTE, OperatedFleet, release } from '../support/operated-fleet.ts';
import { ROOT_SECRET } from '../support/world.ts';

const CI = keyPair(1);
const trustCi = (list) =>
  withPublisher(list, { name: 'ci', key: CI.key, apps: ['pro*'], grants: ['ui', 'send:log-*'] });
const revokeCi = (list) => withRevoked(list, fingerprintOf(CI.key));
const byCi = (version, manifest, parts = '') => release(version, parts, manifest, CI.secret);

async function fleetTrustingCi() {
  const fleet = await OperatedFleet.of({ pi: '' });
  await fleet.trust(trustCi);
  // As a stolen gateway would: straight to the device's manager.
  const order = (action, args) => fleet.gateway.call('node@pi', action, args);
  return { fleet, order, pi: fleet.device('pi') };
}

describe('a publisher', () => {
  test.each([
    ['an app name that is not theirs', { name: 'pump' }, 'may publish pro*, but not pump'],
    ['more than they may grant', { grants: ['ui', 'report'] }, 'asks for "report"'],
    ['a wider pattern than theirs', { grants: ['send:*'] }, 'asks for "send:*"'],
    ['an agent on another node, under a grant for their own', { grants: ['send:log-1@gateway'] }, 'may not grant'],
  ])('is refused %s, by the gateway and by the device itself', async (_, manifest, reason) => {
    const { fleet, order } = await fleetTrustingCi();
    await expect(fleet.deploy(byCi('1.0.0', manifest), 'pi')).rejects.toThrow(reason);
    expect(await order('install', { bundle: byCi('1.0.0', manifest) })).toEqual({
      code: 'untrusted',
      message: expect.stringContaining(reason),
    });
  });

  test('who was added while a device was offline can deploy to it at once', async () => {
    const fleet = await OperatedFleet.of({ pi: '' });
    await fleet.cut('pi');
    await fleet.trust(trustCi);
    await fleet.deploy(byCi('1.0.0', { grants: ['send:log-1'] }), 'pi');
    expect((await fleet.get('trust')).behind).toEqual(['pi']);
    await fleet.mend('pi');
    expect([fleet.versions(), (await fleet.get('trust')).behind]).toEqual([['1.0.0'], []]);
  });

  test('whose rights are narrowed has that app stopped, until they are widened again', async () => {
    const { fleet } = await fleetTrustingCi();
    await fleet.deploy(byCi('1.0.0', { grants: ['ui'] }), 'pi');
    await fleet.trust((list) => withPublisher(list, { name: 'ci', key: CI.key, apps: ['probe'], grants: [] }));
    expect(fleet.statusOf('pi').agents).toMatchObject([{ phase: 'stopped' }]);
    await fleet.trust(trustCi);
    expect(await fleet.gateway.call('probe@pi', 'add')).toBe(1);
  });
});

describe('revoking', () => {
  test('a key is revoked; the device then reboots offline', async () => {
    const { fleet, pi } = await fleetTrustingCi();
    await fleet.deploy(byCi('1.0.0', {}, 'stop(ctx) { ctx.state.count = -1; }'), 'pi');
    await fleet.gateway.call('probe@pi', 'add');
    await fleet.trust(revokeCi);
    await fleet.cut('pi');
    await pi.reboot();
    await expect(fleet.run(pi.node.host.start('probe'))).rejects.toThrow('revoked');
    expect(await fleet.run(pi.node.host.inspect('probe'))).toMatchObject({ phase: 'stopped', state: { count: 1 } });
    expect(fleet.statusOf('pi').agents[0].problem).toContain('revoked');
  });

  test('a stolen publisher key signed version 999999', async () => {
    const { fleet } = await fleetTrustingCi();
    await fleet.deploy(byCi('999999.0.0'), 'pi');
    await fleet.gateway.call('probe@pi', 'add');
    await fleet.pass(2 * MINUTE);
    expect((await fleet.progress(await fleet.deploy(release('1.1.0'), 'pi'))).pi).toContain('older than 999999');
    await fleet.trust(revokeCi);
    await fleet.deploy(release('1.1.0'), 'pi');
    expect([fleet.versions(), await fleet.gateway.call('probe@pi', 'add')]).toEqual([['1.1.0'], 2]);
  });

  test('one bundle stops it everywhere, the gateway included, and leaves the others of its key alone', async () => {
    const fleet = await OperatedFleet.of({ pi: '' });
    await fleet.deploy(release('1.0.0'), 'pi,gateway');
    await fleet.deploy(release('1.0.0', '', { name: 'other' }), 'pi');
    await fleet.trust((list) => withRevoked(list, bundleIdOf(release('1.0.0'))));
    const { devices, agents } = await fleet.get('devices');
    expect([...agents, ...devices[0].agents].map(({ phase }) => phase)).toEqual(['stopped', 'stopped', 'started']);
  });

  test('a device that is restored from a backup made before it is told again', async () => {
    const { fleet, pi } = await fleetTrustingCi();
    await fleet.deploy(byCi('1.0.0'), 'pi');
    const backup = await pi.backup();
    await fleet.trust(revokeCi);
    await Object.assign(pi, { disk: backup }).reboot();
    await fleet.pass(5000);
    expect(pi.node.host.status('probe').phase).toBe('stopped');
  });
});

describe('the root', () => {
  const handOver = async (fleet, from, to) => {
    await fleet.trust((list) => withRotated(list, everyPublisher(list)[0], to.key), from);
    await fleet.trust((list) => ({ ...list, number: list.number + 1 }), to.secret);
  };

  test('the device missed two key rotations', async () => {
    const fleet = await OperatedFleet.of({ pi: '' });
    const [second, third] = [keyPair(2), keyPair(3)];
    await fleet.deploy(release('1.0.0'), 'pi');
    await fleet.cut('pi');
    await handOver(fleet, ROOT_SECRET, second);
    await handOver(fleet, second.secret, third);
    await fleet.gateway.reboot();
    await fleet.mend('pi');
    expect(await fleet.gateway.call('probe@pi', 'add')).toBe(1);
    await fleet.deploy(release('2.0.0', '', {}, third.secret), 'pi');
    expect(fleet.versions()).toEqual(['2.0.0']);
    const forged = signTrustList({ ...fleet.device('pi').node.host.trust, number: 99 }, ROOT_SECRET);
    expect((await fleet.gateway.call('node@pi', 'trust', { lists: [forged] })).code).toBe('untrusted');
  });

  test('a device refuses a list by a publisher, passes over an old one, and never forgets a revocation', async () => {
    const { fleet, order, pi } = await fleetTrustingCi();
    const before = pi.node.host.trust;
    expect(
      (await order('trust', { lists: [signTrustList({ ...before, number: 2, root: CI.key }, CI.secret)] })).code,
    ).toBe('untrusted');
    await fleet.trust(revokeCi);
    expect(await order('trust', { lists: [signTrustList(before, ROOT_SECRET)] })).toBe(2);
    expect((await order('trust', { lists: [signTrustList({ ...before, number: 3 }, ROOT_SECRET)] })).message).toContain(
      'forgets',
    );
  });

  test('a revocation under a number that a restored gateway uses again is not taken for confirmed', async () => {
    const { fleet } = await fleetTrustingCi();
    const backup = await fleet.gateway.backup();
    await fleet.trust((list) => ({ ...list, number: list.number + 1 }));
    await Object.assign(fleet.gateway, { disk: backup }).reboot();
    await fleet.pass(MINUTE);
    await fleet.trust(revokeCi);
    expect([(await fleet.get('trust')).behind, fleet.gateway.log]).toEqual([
      ['pi'],
      expect.stringContaining('not one that led to'),
    ]);
  });

  test('the gateway refuses a history that branches off from its own', async () => {
    const fleet = await OperatedFleet.of({});
    const start = fleet.gateway.up.deployer.trust.current;
    await fleet.trust(trustCi);
    const branch = [1, 2].map((number) => toBase64(signTrustList({ ...start, number }, ROOT_SECRET)));
    await expect(fleet.post('trust', { lists: branch })).rejects.toThrow('another list number 1');
  });
});

test('a dry run lets an older version follow a revoked key, and not a revoked bundle', async () => {
  const { fleet } = await fleetTrustingCi();
  const bad = byCi('2.0.0');
  await fleet.deploy(bad, 'pi');
  const changes = [];
  for (const revoke of [(list) => withRevoked(list, bundleIdOf(bad)), revokeCi]) {
    await fleet.trust(revoke);
    const { devices } = await fleet.post('rollouts', { bundle: toBase64(release('1.0.0')), to: 'pi', dryRun: true });
    changes.push(devices[0].change);
  }
  expect(changes).toEqual(['refuse', 'upgrade']);
});

test('a list that is refused because the disk is full does not take effect later', async () => {
  const fleet = await OperatedFleet.of({ pi: '' });
  fleet.gateway.isDiskFull = true;
  fleet.gateway.up.fleet.find('pi').relabel({ any: 'write' });
  await fleet.pass(100);
  await expect(fleet.trust(trustCi)).rejects.toMatchObject({ code: 'storage' });
  expect(fleet.gateway.up.deployer.trust.current.number).toBe(0);
});

test("a key is not rotated to another publisher's, whose apps would stop", () => {
  const other = { name: 'lab', key: keyPair(2).key, apps: ['lab'], grants: [] };
  const list = withPublisher(trustCi(trusting(keyPair(3).key)), other);
  expect(() => withRotated(list, list.publishers[0], other.key)).toThrow('belongs to lab');
});
