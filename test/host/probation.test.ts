import { describe, expect, test } from 'vitest';
import { bundleOf, HOUR, HostRig, START } from '../support/host-rig.ts';

const MINUTE = 60_000;
const ON_PROBATION = { probation: MINUTE };

const version = (number, actions = '', parts = '', manifest = {}) =>
  bundleOf(
    `state: { count: 0 }, actions: {
      add(ctx, { by = 1 }) { if (typeof by !== 'number') throw new Error('not a number'); return (ctx.state.count += by); },
      ${actions} }, ${parts}`,
    { version: number, turn: '20ms', ...manifest },
  );
const ticking = (body) => `start(ctx) { ctx.every('tick', 1000); }, timers: { tick(ctx) { ${body} } }`;

/** Version 1, with a count of 5, swapped for another that is on probation. */
async function swappedFor(next, first = version('1.0.0')) {
  const rig = await HostRig.with(first);
  await rig.call('add', { by: 5 });
  await rig.install(next, ON_PROBATION);
  return rig;
}

const statusOf = (rig) => rig.host.status('probe');

describe('a swap', () => {
  test('carries over timers and waiting mail, handles each message once, and leaves a neighbour alone', async () => {
    const parts = `timers: { ring: (ctx) => void (ctx.state.rang = true) }`;
    const rig = await HostRig.with(version('1.0.0', `arm: (ctx) => ctx.after('ring', 5000)`, parts));
    await rig.install(version('1.0.0', '', '', { name: 'neighbour' }));
    const neighbourPhases = [];
    rig.host.onStatus(({ name, phase }) => name === 'neighbour' && neighbourPhases.push(phase));
    await rig.call('arm');
    const threads = [];
    rig.host.onStatus(() => threads.push(rig.ask('add')));
    await rig.install(version('2.0.0', '', parts));
    await rig.advance(5000);
    expect(threads.map((thread) => rig.answers(thread).map(({ content }) => content))).toEqual(
      threads.map((_, index) => [index + 1]),
    );
    expect([threads.length > 3, neighbourPhases, await rig.state()]).toEqual([
      true,
      [],
      { count: threads.length, rang: true },
    ]);
  });

  test('is whole or absent after a power cut at any step', async () => {
    const outcomes = new Set();
    for (let steps = 0; steps < 12; steps++) {
      const rig = await HostRig.with(version('1.0.0'));
      void rig.host.install(version('2.0.0', '', 'upgrade: () => ({ count: 50 })'), ON_PROBATION);
      let left = steps;
      await rig.clock.advance(0, () => left-- <= 0);
      await rig.powerOn();
      const { version: running, phase, state, onProbation } = await rig.inspect();
      outcomes.add(JSON.stringify([running, phase, state.count, onProbation]));
    }
    expect([...outcomes]).toEqual(['["1.0.0","started",0,false]', '["2.0.0","started",50,true]']);
  });

  test('1,000 swaps leave the disk as full as two did', async () => {
    const rig = await HostRig.with(version('1.1000.0'));
    const used = async () => (await rig.store.range('node', '', '', 100)).reduce((sum, [, row]) => sum + row.length, 0);
    const sizes = [];
    for (let minor = 1001; minor <= 2000; minor++) {
      await rig.install(version(`1.${minor}.0`), { probation: minor % 2 ? MINUTE : 0 });
      if (minor === 1002 || minor === 2000) sizes.push([await rig.keys().then(({ length }) => length), await used()]);
    }
    expect(sizes[1]).toEqual(sizes[0]);
  });
});

describe('a version on probation', () => {
  test('passes after running for the stated time, and the one before it then goes', async () => {
    const rig = await swappedFor(version('2.0.0'));
    await rig.advance(MINUTE - 1);
    expect(statusOf(rig).onProbation).toBe(true);
    await rig.advance(1);
    expect(statusOf(rig).onProbation).toBe(false);
    expect((await rig.keys()).filter((key) => key.startsWith('bundle/'))).toHaveLength(1);
    expect(await rig.host.replacedState('probe', 'swap')).toMatchObject({ version: '1.0.0', state: { count: 5 } });
  });

  test('does not serve the time for which a full disk keeps it from running', async () => {
    const rig = await swappedFor(version('2.0.0'));
    rig.store.isFull = true;
    rig.ask('add');
    await rig.advance(2 * MINUTE);
    rig.store.isFull = false;
    await rig.advance(MINUTE - 5000);
    expect(statusOf(rig).onProbation).toBe(true);
    await rig.advance(10_000);
    expect(statusOf(rig).onProbation).toBe(false);
  });

  test.each([
    ['always', 'Date.now() >= from', '1.0.0'],
    ['once', 'Date.now() === from', '2.0.0'],
  ])('whose timer fails %s from just before the end is judged by the next ticks', async (_, isBroken, outcome) => {
    const tick = `const from = ${START + MINUTE - 1000}; if (${isBroken}) throw new Error('no')`;
    const rig = await swappedFor(version('2.0.0', '', ticking(tick)));
    await rig.advance(MINUTE + 5000);
    expect(statusOf(rig)).toMatchObject({ version: outcome, onProbation: false });
  });

  test('gets there on a device that is only ever on briefly, and not while it is off or stopped', async () => {
    const rig = await swappedFor(version('2.0.0'));
    await rig.do(rig.host.stop('probe'));
    await rig.advance(HOUR);
    await rig.do(rig.host.start('probe'));
    const seen = [];
    for (let boots = 0; boots < 4; boots++) {
      await rig.advance(20_000);
      await rig.powerOn(rig.clock.wall() + HOUR);
      seen.push(statusOf(rig).onProbation);
    }
    expect(seen).toEqual([true, true, true, false]);
  });

  test.each([
    ['throws', `throw new Error('bug')`, 'handler-error: bug'],
    ['hangs', 'for (;;);', 'timeout'],
  ])(
    'that %s in a timer is rolled back, with its state set aside, and version 3 then installs',
    async (_, body, reason) => {
      const rig = await swappedFor(
        version('2.0.0', '', `${ticking(body)}, upgrade: ({ count }) => ({ count: count * 100 })`),
      );
      await rig.call('add');
      await rig.advance(5000);
      await rig.powerOn();
      expect(await rig.inspect()).toMatchObject({
        version: '1.0.0',
        phase: 'started',
        state: { count: 5 },
        timers: [],
        setback: { version: '2.0.0', reason: expect.stringContaining(reason) },
      });
      expect(await rig.host.replacedState('probe', 'rollback')).toMatchObject({
        version: '2.0.0',
        state: { count: 501 },
      });
      expect(await rig.install(version('3.0.0'))).toMatchObject({ version: '3.0.0', setback: null });
      expect((await rig.host.replacedState('probe', 'rollback')).state).toEqual({ count: 501 });
    },
  );

  test('that fails a message which the old version would have handled is rolled back, and waiting mail goes on', async () => {
    const rig = await swappedFor(version('2.0.0', `add() { throw new Error('bug'); }`));
    const threads = Array.from({ length: 5 }, () => rig.ask('add'));
    await rig.advance(1000);
    expect(threads.map((thread) => rig.answers(thread)[0].content.code ?? 'ok').join()).toBe(
      'handler-error,handler-error,handler-error,ok,ok',
    );
    expect(await rig.inspect()).toMatchObject({ version: '1.0.0', state: { count: 7 } });
  });

  test('that fails only after it has awaited is rolled back too', async () => {
    const rig = await swappedFor(
      version('2.0.0', '', ticking(`return new Promise((go) => setTimeout(go, 1)).then(() => null.x);`)),
    );
    await rig.advance(5000);
    expect(statusOf(rig).version).toBe('1.0.0');
  });

  test('that no longer starts after a power cut is rolled back', async () => {
    const rig = await swappedFor(
      version('2.0.0', '', `start(ctx, { reason }) { if (reason === 'boot') throw new Error('bug'); }`),
    );
    await rig.powerOn();
    expect(statusOf(rig)).toMatchObject({
      version: '1.0.0',
      phase: 'started',
      setback: { reason: 'it did not start: bug' },
    });
  });

  test('goes back to the last version that passed, and gives it back the timers that it had lost', async () => {
    const first = version(
      '1.0.0',
      `arm: (ctx) => ctx.after('ring', 30_000)`,
      `timers: { ring: (ctx) => void (ctx.state.rang = true) }`,
    );
    const rig = await HostRig.with(first);
    await rig.call('arm');
    await rig.install(version('2.0.0'), ON_PROBATION);
    await rig.install(version('3.0.0', '', ticking('null.x')), ON_PROBATION);
    await rig.advance(MINUTE);
    expect(await rig.inspect()).toMatchObject({ version: '1.0.0', state: { rang: true } });
    expect((await rig.keys()).filter((key) => key.startsWith('bundle/'))).toHaveLength(1);
  });

  test('that was swapped in while the agent was stopped goes back to a version that is told to start', async () => {
    const rig = await HostRig.with(version('1.0.0', '', 'start(ctx, { reason }) { ctx.state.reason = reason; }'));
    await rig.do(rig.host.stop('probe'));
    await rig.install(version('2.0.0', '', ticking('null.x')), ON_PROBATION);
    await rig.do(rig.host.start('probe'));
    await rig.advance(5000);
    expect([statusOf(rig).version, await rig.state()]).toEqual(['1.0.0', { count: 0, reason: 'rollback' }]);
  });

  test('leaves the version that it goes back to as the floor, though that never passed', async () => {
    const rig = await HostRig.with([]);
    for (const bundle of [version('1.0.0'), version('2.0.0', '', ticking('null.x'))])
      await rig.install(bundle, ON_PROBATION);
    await rig.advance(5000);
    await rig.do(rig.host.remove('probe'));
    await expect(rig.install(version('0.9.0'))).rejects.toThrow('is older than 1.0.0');
  });

  test('a config that makes it fail is rolled back like a version', async () => {
    const bundle = version('1.0.0', '', ticking('ctx.config.unit.length'), { config: { unit: 'kg' } });
    const rig = await HostRig.with(bundle);
    await rig.install(bundle, { ...ON_PROBATION, config: { unit: null } });
    await rig.advance(5000);
    expect(await rig.inspect()).toMatchObject({ config: { unit: 'kg' }, onProbation: false });
    await rig.powerOn();
    expect(statusOf(rig).phase).toBe('started');
  });

  test('with nothing to go back to runs on, and says that it failed', async () => {
    const rig = await HostRig.with([]);
    await rig.install(version('1.0.0', '', ticking('null.x')), ON_PROBATION);
    await rig.advance(5000);
    expect(statusOf(rig)).toMatchObject({ phase: 'started', onProbation: false, setback: { version: '1.0.0' } });
    expect(await rig.call('add')).toBe(1);
  });
});

describe('what does not condemn a version', () => {
  const STRICTER = `add(ctx, { by = 1 }) { if (!(by > 0)) throw new Error('not positive'); return (ctx.state.count += by); }`;

  test.each([
    ['one bad message', STRICTER, [['add', { by: -1 }]]],
    ['the same bad message again and again', STRICTER, [['add', {}], ...Array(20).fill(['add', { by: -1 }])]],
    ['many that the old version refuses too', '', Array.from({ length: 20 }, (_, by) => ['add', { by: `${by}` }])],
    ['a few slips with a new action', 'set(ctx, { to }) { to.length; }', [1, 2, 3, 4].map((x) => ['set', { x }])],
    [
      'failures with good turns between',
      STRICTER,
      Array.from({ length: 20 }, (_, by) => ['add', { by: by % 3 ? -by : 1 }]),
    ],
  ])('%s', async (_, actions, calls) => {
    const rig = await swappedFor(version('2.0.0', actions));
    for (const [action, args] of calls) await rig.call(action, args);
    await rig.advance(MINUTE);
    expect(await rig.inspect()).toMatchObject({ version: '2.0.0', onProbation: false, setback: null });
    expect((await rig.inspect()).failures).toBeGreaterThan(0);
  });

  test.each([
    ['an input with no sample', `ctx.io.read('level')`],
    ['a peer that does not answer', `return ctx.request('far@away', 1, { timeout: 100 })`],
  ])('%s', async (_, body) => {
    const rig = await swappedFor(version('2.0.0', '', ticking(body), { grants: ['io:read:level', 'send:*'] }));
    await rig.advance(MINUTE);
    expect(await rig.inspect()).toMatchObject({
      version: '2.0.0',
      onProbation: false,
      failures: expect.toSatisfy((count) => count > 50),
    });
  });
});
