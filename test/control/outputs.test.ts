import { describe, expect, test } from 'vitest';
import { bundleIdOf } from '../../runtime/bundle/bundle.ts';
import { publicKeyOf } from '../../runtime/bundle/cose.ts';
import { signTrustList } from '../../runtime/bundle/trust-list.ts';
import { ask, expiring } from '../../runtime/node/commands/ask.ts';
import { bundleOf, HOUR, KEY } from '../support/host-rig.ts';
import { Workbench } from '../support/workbench.ts';
import { World } from '../support/world.ts';

const ACTIONS = `set(ctx, { name = 'pump', values }) { for (const value of values) ctx.io.write(name, value); },
  get: (ctx) => ctx.io.read('pump'), fail() { throw new Error('no'); }`;
const driver = (parts = '', manifest = {}) =>
  bundleOf(`actions: { ${ACTIONS} }, ${parts}`, { grants: ['io:write:pump', 'io:read:pump'], ...manifest });
const HOLDS_ON = "start(ctx) { ctx.io.write('pump', true); }";

async function pumping(bundle = driver(), pump = {}) {
  const bench = new Workbench({ outputs: { pump, valve: { min: 10, max: 90, safe: 90, scale: 2 } } });
  const rig = await bench.host(bundle);
  const set = (...values) => rig.call('set', { values });
  await set(true);
  return { bench, rig, set };
}

describe('an output that is on goes safe, with an alert, when its agent', () => {
  const revoke = (bundle) =>
    signTrustList({ number: 1, root: publicKeyOf(KEY), publishers: [], revoked: [bundleIdOf(bundle)] }, KEY);

  test.each([
    ['is stopped', (host) => host.stop('probe'), 'probe was stopped'],
    ['is removed', (host) => host.remove('probe'), 'probe was removed'],
    ['is swapped out', (host) => host.park('probe'), 'probe was swapped out'],
    ['is revoked', (host) => host.followTrust([revoke(driver())]), 'is revoked'],
    ['loses the grant', (host) => host.install(bundleOf('', { version: '2.0.0' })), 'does not write it'],
    ['goes down with the node', (host) => host.close(), 'probe was stopped'],
  ])('%s', async (_, act, reason) => {
    const { bench, rig } = await pumping();
    await rig.do(act(rig.host));
    expect(bench.changes('pump')).toEqual([false, true, false]);
    expect(bench.alerts).toEqual([expect.stringContaining(reason)]);
  });

  test('turns it on again in its stop hook', async () => {
    const { bench, rig } = await pumping(driver("stop(ctx) { ctx.io.write('pump', true); }"));
    await rig.do(rig.host.stop('probe'));
    expect(bench.changes('pump')).toEqual([false, true, false]);
  });

  test.each([
    ['throws', 'tick() { throw new Error("x"); }'],
    ['throws after a wait', 'async tick() { await new Promise((go) => setTimeout(go, 5)); throw new Error("x"); }'],
  ])('has a timer that %s each time, though it answers questions', async (_, tick) => {
    const { bench, rig } = await pumping(driver(`start(ctx) { ctx.every('tick', 1000); }, timers: { ${tick} }`));
    const seen = [];
    for (let round = 0; round < 3; round++) {
      await rig.advance(1010);
      seen.push(await rig.call('get'));
    }
    expect(seen).toEqual([true, true, false]);
    expect(bench.alerts).toEqual([expect.stringContaining('probe keeps failing: "tick" ended with handler-error')]);
  });

  test('fails five requests in a row, and it may then take the output back', async () => {
    const { bench, rig, set } = await pumping();
    for (let round = 0; round < 4; round++) await rig.call('fail');
    expect(bench.changes('pump')).toEqual([false, true]);
    await rig.call('fail');
    await set(true);
    expect(bench.changes('pump')).toEqual([false, true, false, true]);
  });
});

test('an output goes safe while the disk takes no writes, since no agent can turn it off', async () => {
  const world = new World();
  const bench = new Workbench({ outputs: { pump: {} } });
  const device = world.addDevice('pi', { drivers: await bench.open(world.clock) });
  await world.start();
  await world.install(device, driver(HOLDS_ON));
  device.isDiskFull = true;
  device.node.services.journal.put('anything', new Uint8Array(1));
  await world.pass(100);
  expect([bench.changes('pump'), bench.alerts]).toEqual([[false, true, false], [expect.stringContaining('the disk')]]);
});

test('a write and a call that a full disk has held up are not made when it recovers', async () => {
  const world = new World();
  const bench = new Workbench({ outputs: { pump: {} }, calls: { dose: {} } });
  const doses = [];
  bench.ports.dose = { call: () => doses.push(world.now) };
  const device = world.addDevice('pi', { drivers: await bench.open(world.clock) });
  const parts = `state: { outcome: null }, start(ctx) { ctx.after('go', 1000); }, actions: { get: (ctx) => ctx.state.outcome },
    timers: { async go(ctx) {
      ctx.io.write('pump', true);
      ctx.state.outcome = await ctx.io.call('dose').catch((error) => error.message);
    } }`;
  await world.start();
  await world.install(device, bundleOf(parts, { grants: ['io:write:pump', 'io:call:dose'] }));
  await world.pass(900);
  device.isDiskFull = true;
  await world.pass(60_000);
  device.isDiskFull = false;
  await world.pass(5000);
  expect([bench.changes('pump'), doses]).toEqual([[false], []]);
  expect(await device.call('probe@pi', 'get')).toContain('It did not run.');
});

test('a command given on a device that has not learnt the time still expires', async () => {
  const world = new World();
  const bench = new Workbench({ outputs: { pump: {} } });
  const device = world.addDevice('pi', { drivers: await bench.open(world.clock) });
  await world.start();
  await world.install(device, driver());
  const { node } = device;
  const draft = {
    performative: 'request',
    receivers: ['probe@pi'],
    content: { action: 'set', args: { values: [true] } },
  };
  await world.run(node.host.stop('probe'));
  await world.run(ask(node, expiring(node, draft, 30_000), { wait: 0 }));
  await world.pass(HOUR);
  await world.run(node.host.start('probe'));
  await world.pass(1000);
  expect([node.services.time.isKnown, bench.changes('pump')]).toEqual([false, [false]]);
  expect(await device.inbox()).toMatchObject([{ content: { code: 'expired' } }]);
});

test('bad commands do not take an output from an agent whose timer works', async () => {
  const { bench, rig } = await pumping(driver("start(ctx) { ctx.every('tick', 9000); }, timers: { tick() {} }"));
  for (let round = 0; round < 20; round++) await rig.call('fail');
  expect([bench.changes('pump'), bench.alerts]).toEqual([[false, true], []]);
});

test('an output that is safe already raises no alert', async () => {
  const { bench, rig, set } = await pumping();
  await set(false);
  await rig.do(rig.host.stop('probe'));
  expect(bench.alerts).toEqual([]);
});

describe('nothing flickers', () => {
  const tidy = `${HOLDS_ON}, stop(ctx) { ctx.io.write('pump', false); }`;

  test.each([
    ['to a version that writes nothing', '', driver('', { version: '2.0.0' })],
    ['from a version whose stop hook turns it off', tidy, driver(tidy, { version: '2.0.0' })],
    ['that fails', tidy, driver("start() { throw new Error('x'); }", { version: '2.0.0' })],
  ])('in a swap %s', async (_, parts, next) => {
    const { bench, rig } = await pumping(driver(parts));
    await rig.install(next).catch(() => undefined);
    await rig.advance(HOUR);
    expect([bench.changes('pump'), bench.alerts]).toEqual([[false, true], []]);
  });

  test('when a version fails its probation, and the last one comes back', async () => {
    const ticking = (body) => `start(ctx) { ctx.every('tick', 1000); }, timers: { tick(ctx) { ${body} } }`;
    const { bench, rig } = await pumping(driver(ticking("ctx.io.write('pump', true);")));
    await rig.install(driver(ticking('throw new Error("x");'), { version: '2.0.0' }), { probation: HOUR });
    await rig.advance(10_000);
    expect(rig.host.status('probe')).toMatchObject({ version: '1.0.0', setback: { version: '2.0.0' } });
    expect([bench.changes('pump'), bench.alerts]).toEqual([[false, true], []]);
  });

  test('when one app takes an output over from another, unless it does not write it', async () => {
    const { bench, rig } = await pumping();
    await rig.install(driver(HOLDS_ON, { name: 'second' }), { swapOut: 'probe' });
    expect(bench.changes('pump')).toEqual([false, true]);
    await rig.install(driver('', { name: 'third' }), { swapOut: 'second' });
    expect(bench.changes('pump')).toEqual([false, true, false]);
  });
});

test('an output has one writer, at an install and at a start', async () => {
  const { rig } = await pumping();
  const rival = driver('', { name: 'rival', grants: ['io:write:p*'] });
  await expect(rig.install(rival)).rejects.toThrow('probe writes "pump", and an output has one writer');
  await rig.do(rig.host.stop('probe'));
  await rig.install(rival);
  await expect(rig.do(rig.host.start('probe'))).rejects.toThrow('rival writes "pump"');
  expect(rig.io.points()).toMatchObject([{ name: 'pump', writer: 'rival' }, { name: 'valve' }]);
});

test('a deployment that needs a name the device lacks is refused, with the name', async () => {
  const { rig } = await pumping();
  for (const grant of ['io:read:level', 'io:write:level', 'io:call:pump'])
    await expect(rig.install(driver('', { name: 'other', grants: [grant] }))).rejects.toThrow(grant.split(':')[2]);
});

test('a value outside the range fails the turn, and one inside is scaled', async () => {
  const { bench, rig, set } = await pumping(driver('', { grants: ['io:write:*'] }));
  expect(await set(false, 1)).toEqual({ code: 'denied', message: '"pump" takes true or false, not 1.' });
  for (const value of [9, 91, '50', null])
    expect((await rig.call('set', { name: 'valve', values: [20, value] })).message).toContain('from 10 to 90');
  expect(bench.levels.valve).toEqual([180]);
});

describe('the longest on-time', () => {
  test('holds against an agent that keeps writing, through a swap, until it writes the safe value', async () => {
    const { bench, rig, set } = await pumping(driver(), { maxOn: '10s' });
    await rig.advance(6000);
    await set(false, true);
    await rig.install(driver(HOLDS_ON, { version: '2.0.0' }));
    await rig.advance(3990);
    expect(await rig.call('get')).toBe(true);
    await rig.advance(20);
    await set(true);
    expect([await rig.call('get'), bench.alerts]).toEqual([false, [expect.stringContaining('longest time, 10 s')]]);
    await set(false);
    await set(true);
    expect(bench.changes('pump')).toEqual([false, true, false, true]);
  });

  test('is followed by its rest, whatever the agent writes, and alerts each time', async () => {
    const { bench, rig, set } = await pumping(driver(), { maxOn: '10s', rest: '1m' });
    await rig.advance(60_000);
    await set(false);
    await set(true);
    expect(await rig.call('get')).toBe(false);
    await rig.advance(10_001);
    await set(true);
    await rig.advance(10_001);
    expect([bench.changes('pump'), bench.alerts.length]).toEqual([[false, true, false, true, false], 2]);
  });
});

test('an output that cannot be written reads as an error, raises an alert, and catches up', async () => {
  const { bench, rig, set } = await pumping(driver(), { activeLow: true });
  bench.ports.pump = { write: () => new Promise(() => undefined) };
  bench.wires.pump.lost('unplugged');
  await set(false);
  await rig.advance(20_000);
  expect(await rig.call('get')).toMatchObject({ code: 'io-error' });
  expect(bench.alerts).toEqual([expect.stringContaining('pump cannot be set')]);
  bench.ports.pump = undefined;
  await rig.advance(10_000);
  expect([await rig.call('get'), bench.changes('pump')]).toEqual([false, [true, false, true]]);
});
