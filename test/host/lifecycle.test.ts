import { describe, expect, test } from 'vitest';
import { Emitter } from '../../runtime/base/emitter.ts';
import { PALM } from '../../runtime/base/profiles.ts';
import { bundleOf, counter, HostRig } from '../support/host-rig.ts';

const HOOKS = ['create', 'start', 'stop', 'dispose']
  .map((hook) => `${hook}(ctx, input) { console.log('${hook}', input.reason ?? '-'); }`)
  .join();
const version = (number, parts = '') => counter('', parts, { version: number, turn: '30ms' });
const BREAKAGES = [
  ['throws', "throw new Error('broken');"],
  ['hangs', 'for (;;);'],
];

test('an agent goes through every phase in order', async () => {
  const rig = await HostRig.with([]);
  const phases = [];
  rig.host.onStatus(({ phase }) => phases.push(phase));
  await rig.install(counter());
  await rig.do(rig.host.stop('probe'));
  await rig.do(rig.host.remove('probe'));
  expect(phases.join(' ')).toBe(
    'loaded initializing initialized starting started stopping stopped concluding concluded',
  );
});

test('hooks are told why they run, and `create` runs once', async () => {
  const rig = await HostRig.with(version('1.0.0', HOOKS));
  await rig.restart();
  await rig.install(version('2.0.0', HOOKS));
  await rig.do(rig.host.stop('probe'));
  await rig.do(rig.host.start('probe'));
  await rig.do(rig.host.remove('probe'));
  expect(rig.logs.join(', ')).toBe(
    'create -, start install, stop shutdown, start boot, stop swap, start swap, stop stop, start start, stop remove, dispose -',
  );
});

describe.each(BREAKAGES)('a hook that %s', (_, code) => {
  test.each(['create', 'start'])('in %s: nothing is installed', async (hook) => {
    const rig = await HostRig.with([]);
    await expect(rig.install(version('1.0.0', `${hook}() { ${code} }`))).rejects.toThrow('did not start');
    await rig.advance(0);
    expect([rig.host.list(), await rig.keys()]).toEqual([[], ['format']]);
  });

  test('in stop and dispose: it is undone, and the agent is still stopped and removed', async () => {
    const rig = await HostRig.with(
      version('1.0.0', `stop(ctx) { ctx.state.count = 9; ${code} }, dispose() { ${code} }`),
    );
    await rig.do(rig.host.stop('probe'));
    expect(await rig.inspect()).toMatchObject({ phase: 'stopped', failures: 1, state: { count: 0 } });
    await rig.do(rig.host.start('probe'));
    expect(await rig.do(rig.host.remove('probe'))).toMatchObject({ phase: 'concluded' });
  });

  test('in start, at boot: the agent runs all the same', async () => {
    const rig = await HostRig.with(version('1.0.0', `start(ctx) { if (ctx.state.count) { ${code} } }`));
    await rig.call('add');
    await rig.restart();
    expect(await rig.call('add')).toBe(2);
  });

  test.each(['start', 'upgrade'])("in version 2's %s: version 1 goes on, and version 3 installs", async (hook) => {
    const rig = await HostRig.with(version('1.0.0', 'stop(ctx) { ctx.state.count += 100; }'));
    await rig.call('add');
    await expect(rig.install(version('2.0.0', `${hook}() { ${code} }`))).rejects.toThrow('2.0.0 did not start');
    expect([await rig.call('add'), rig.host.status('probe').version]).toEqual([2, '1.0.0']);
    await rig.install(version('1.5.0'));
    expect(await rig.call('add')).toBe(103);
  });
});

test('a stopped agent keeps its state and its mail, and stays stopped over a restart and a swap', async () => {
  const rig = await HostRig.with(counter());
  await rig.call('add');
  await rig.do(rig.host.stop('probe'));
  const thread = rig.ask('add');
  await rig.restart();
  await rig.install(version('2.0.0'));
  expect(await rig.inspect()).toMatchObject({ phase: 'stopped', version: '2.0.0', mail: 1 });
  await rig.do(rig.host.start('probe'));
  expect(await rig.answer(thread)).toBe(2);
});

test('removal runs `dispose` of a stopped agent, returns its mail and leaves only the floor', async () => {
  const parts =
    "start(ctx) { ctx.every('tick', 10); }, timers: { tick() {} }, dispose: (ctx) => console.log(ctx.state)";
  const rig = await HostRig.with(counter('', parts));
  await rig.call('add');
  await rig.do(rig.host.stop('probe'));
  const thread = rig.ask('add');
  await rig.advance(0);
  await rig.do(rig.host.remove('probe'));
  expect(await rig.answer(thread)).toMatchObject({ code: 'not-found' });
  expect([rig.logs, await rig.keys()]).toEqual([['{"count":1}'], [expect.stringMatching(/^floor/), 'format']]);
});

test('a node that is closing starts and installs nothing more', async () => {
  const rig = await HostRig.with(counter());
  await rig.powerOn(undefined, () => rig.do(rig.host.close()));
  await expect(rig.install(version('2.0.0'))).rejects.toMatchObject({ code: 'interrupted' });
  expect(rig.host.status('probe')).toMatchObject({ phase: 'loaded', version: '1.0.0' });
});

test('one bundle runs as many agents, each with its own config and state', async () => {
  const bundle = counter('who: (ctx) => [ctx.self, ctx.config, ctx.state.count]', '', { config: { a: 1, b: 2 } });
  const rig = await HostRig.with(bundle);
  await rig.install(bundle, { name: 'east', config: { b: 3 } });
  await rig.call('add', {}, { to: 'east' });
  expect(await rig.call('who')).toEqual(['probe@pi', { a: 1, b: 2 }, 0]);
  await rig.do(rig.host.remove('probe'));
  await rig.restart();
  expect(await rig.call('who', {}, { to: 'east' })).toEqual(['east@pi', { a: 1, b: 3 }, 1]);
  await rig.install(bundle, { name: 'east', config: { a: 0 } });
  expect(await rig.call('who', {}, { to: 'east' })).toEqual(['east@pi', { a: 0, b: 2 }, 1]);
});

test('inspect shows heap, turns, processor time and failures', async () => {
  const rig = await HostRig.with(
    counter('burst() { const held = new Uint8Array(100000); console.log(held.length); }, fail() { throw 1; }'),
  );
  const before = await rig.inspect();
  await rig.call('burst');
  await rig.call('fail');
  const { heap, turns, failures, cpuMilliseconds } = await rig.inspect();
  expect([turns - before.turns, failures, heap.limit]).toEqual([2, 1, 262_144]);
  expect(heap.peak).toBeGreaterThan(heap.used + 80_000);
  expect(cpuMilliseconds).toBeGreaterThan(before.cpuMilliseconds);
  await expect(rig.inspect('prob')).rejects.toThrow('Did you mean "probe"?');
});

test.each([
  ['a buffer', 'new Uint8Array(100000);'],
  ['text', '"x".repeat(100000);'],
  ['a growing list', 'Array.from({ length: 12500 }, Number);'],
  [
    'a buffer held by a turn that hangs',
    'const held = new Uint8Array(100000); [].indexOf.call({ length: 2 ** 53 }, 1);',
  ],
])('the peak heap counts %s that is gone by the end of its turn', async (_, code) => {
  const rig = await HostRig.with(counter(`burst() { ${code} }`));
  await rig.call('burst');
  const { heap } = await rig.inspect();
  expect(heap.peak - heap.used).toBeGreaterThan(95_000);
  expect(heap.peak).toBeLessThan(heap.limit);
});

describe('a new version', () => {
  const next = (parts, number = '2.0.0') => bundleOf(`state: { count: 0, unit: 'kg' }, ${parts}`, { version: number });

  test('keeps the state, and new keys take their defaults', async () => {
    const rig = await HostRig.with(counter());
    await rig.call('add');
    expect(await rig.install(next(''))).toMatchObject({ outcome: 'swapped' });
    expect(await rig.state()).toEqual({ count: 1, unit: 'kg' });
  });

  test('runs `upgrade` once, and says from where', async () => {
    const rig = await HostRig.with(counter());
    await rig.call('add');
    await rig.install(next('upgrade: (old, { from }) => ({ count: old.count * 10, from })'));
    await rig.restart();
    expect(await rig.state()).toEqual({ count: 10, unit: 'kg', from: '1.0.0' });
  });
});

describe('what is refused', () => {
  test('the same bytes change nothing; other bytes under that version, or an older one, are refused', async () => {
    const rig = await HostRig.with(version('2.0.0'));
    expect(await rig.install(version('2.0.0'))).toMatchObject({ outcome: 'unchanged' });
    await expect(rig.install(version('2.0.0', 'start() {}'))).rejects.toThrow('differs');
    await expect(rig.install(version('2.0.0-rc.1'))).rejects.toThrow('is older than 2.0.0');
  });

  test('an older version, after removal and a restart, or under another name', async () => {
    const rig = await HostRig.with(version('2.0.0'));
    await rig.do(rig.host.remove('probe'));
    await rig.restart();
    await expect(rig.install(version('1.0.0'), { name: 'twin' })).rejects.toThrow('is older than 2.0.0');
    expect(await rig.install(version('2.0.0'))).toMatchObject({ outcome: 'installed' });
  });

  test.each([
    ['an unknown key', bundleOf('', {}, '', new Uint8Array(32)), 'untrusted'],
    ['another profile', bundleOf('', { profiles: ['pi'] }), 'denied'],
    ['more heap than the node has', bundleOf('', { memory: '1MiB' }), 'too-large'],
    ['a bundle larger than the profile allows', bundleOf('', {}, `/*${'x'.repeat(40_000)}*/`), 'too-large'],
    ['an output that the node lacks', bundleOf('', { grants: ['io:write:pump'] }), 'not-found'],
  ])('%s', async (_, bundle, code) => {
    const rig = await HostRig.with([], { profile: PALM, drivers: { has: () => false, changed: new Emitter() } });
    await expect(rig.install(bundle)).rejects.toMatchObject({ code });
  });

  test("another app under an agent's name", async () => {
    const rig = await HostRig.with(counter());
    await expect(rig.install(bundleOf('', { name: 'other' }), { name: 'probe' })).rejects.toThrow('runs probe');
  });

  test.each([
    ['altered', (bytes) => bytes.with(150, bytes[150] ^ 1)],
    ['replaced by another signed one', () => version('0.1.0')],
    ['missing', () => undefined],
  ])('a bundle %s on disk: stopped at load with its state kept, until it is deployed again', async (_, damage) => {
    const rig = await HostRig.with(counter());
    await rig.call('add');
    const key = (await rig.keys()).find((name) => name.startsWith('bundle/'));
    await rig.store.commit('node', await rig.store.claim('node'), [[key, damage(await rig.store.get('node', key))]]);
    await rig.powerOn();
    expect(rig.host.status('probe')).toMatchObject({ phase: 'stopped', problem: expect.stringContaining('bundle') });
    await expect(rig.do(rig.host.start('probe'))).rejects.toThrow('cannot start');
    await rig.install(counter());
    await rig.restart();
    expect(await rig.call('add')).toBe(2);
  });
});
