import { describe, expect, test } from 'vitest';
import { bundleOf, HOUR } from '../support/host-rig.ts';
import { Workbench } from '../support/workbench.ts';

const listener = (manifest = {}, keys = ['*']) =>
  bundleOf(
    `state: { heard: [] }, actions: { read: (ctx, { name }) => ctx.io.read(name), names: (ctx) => ctx.io.names('read') },
    inputs: { ${keys.map((key) => `'${key}'(ctx, { name, value, error }) { ctx.state.heard.push(error ?? [name, value]); }`)} }`,
    { grants: ['io:read:door*', 'io:read:level'], ...manifest },
  );

async function listening(inputs, ports = {}, bundle = listener()) {
  const bench = new Workbench({ inputs: { door: {}, level: {}, secret: {}, ...inputs } });
  Object.assign(bench.ports, ports);
  const rig = await bench.host(bundle);
  return { bench, rig, heard: async () => (await rig.state()).heard, read: (name) => rig.call('read', { name }) };
}

describe('events', () => {
  test('come for changes to what the agent may read, and for nothing else', async () => {
    const { bench, rig, heard } = await listening();
    for (const value of [true, true, false]) await bench.set('door', value);
    for (const value of [{ a: 1 }, { a: 1 }]) await bench.set('level', value);
    await bench.set('secret', 1);
    expect(await heard()).toEqual([
      ['door', true],
      ['door', false],
      ['level', { a: 1 }],
    ]);
    expect(await rig.call('names')).toEqual(['door', 'level']);
  });

  test('are bounded in a flood, and end on the latest value', async () => {
    const { bench, heard } = await listening();
    for (let value = 0; value < 10_000; value++) bench.wires.level.sample(value);
    await bench.set('door', true);
    expect((await heard()).slice(15)).toEqual([
      ['level', 9999],
      ['door', true],
    ]);
  });

  test('that are waiting in a swap go to the new version, if it wants them', async () => {
    const { bench, rig, heard } = await listening();
    rig.host.onStatus(
      ({ phase }) => phase === 'stopping' && ['door', 'level'].map((name) => bench.wires[name].sample(1)),
    );
    await rig.install(listener({ version: '2.0.0' }, ['door']));
    expect(await heard()).toEqual([['door', 1]]);
  });

  test('wait for a bouncing contact to settle', async () => {
    const { bench, rig, heard } = await listening({ door: { debounce: '20ms', activeLow: true } });
    for (const [level, lasts] of [
      [true, 100],
      [false, 5],
      [true, 5],
      [false, 15],
      [false, 15],
      [true, 19],
      [false, 99],
    ]) {
      await bench.set('door', level);
      await rig.advance(lasts);
    }
    expect(await heard()).toEqual([
      ['door', false],
      ['door', true],
    ]);
  });
});

describe('a sensor gives an error, and never an old or made-up value, if it', () => {
  test.each([[Number.NaN], [Number.POSITIVE_INFINITY], [undefined], [null], ['12'], [1001], [-1], [{}]])(
    'gives %s',
    async (nonsense) => {
      const { bench, read, heard } = await listening({ level: { scale: 0.1, min: 0, max: 100 } });
      await bench.set('level', 3);
      expect(await read('level')).toBe(0.3);
      await bench.set('level', nonsense);
      expect(await read('level')).toMatchObject({ code: 'io-error' });
      expect((await heard())[1]).toMatch(/^"level" has no value: it gave/);
    },
  );

  test('has not spoken yet, or falls silent', async () => {
    const { bench, rig, read } = await listening({ level: { stale: '1m' } });
    expect((await read('level')).message).toContain('nothing has come from it yet');
    await bench.set('level', 3);
    await rig.advance(60_001);
    expect((await read('level')).message).toContain('nothing has come from it for 1 m');
  });

  test('says only things that hold no value, and then one is quoted', async () => {
    const { bench, rig, read } = await listening({ level: { stale: '1m' } });
    bench.wires.level.unusable('LVL 3');
    expect((await read('level')).message).toContain('no value has come from it yet, only such as "LVL 3"');
    await rig.advance(60_001);
    bench.wires.level.unusable('LVL 4');
    expect((await read('level')).message).toContain('for 1 m, only such as "LVL 4"');
  });

  test('hangs, and then it is asked no more until it answers, while the others go on', async () => {
    const reads = [];
    const level = { read: () => (reads.push(undefined) > 1 ? new Promise((answer) => reads.push(answer)) : 7) };
    const { rig, read } = await listening({}, { level, door: { read: () => true } });
    expect(await read('level')).toBe(7);
    await rig.advance(HOUR);
    expect([(await read('level')).message, await read('door'), reads.length]).toEqual([
      expect.stringContaining('did not answer within 5 s'),
      true,
      3,
    ]);
    reads[2](8);
    await rig.advance(0);
    expect([await read('level'), reads.length]).toEqual([expect.objectContaining({ code: 'io-error' }), 5]);
  });
});

describe('a call', () => {
  const caller = (parts = '') =>
    bundleOf(
      `actions: { dose: (ctx, args) => ctx.io.call('dose', args).catch(({ code, message }) => code + ': ' + message),
        undone(ctx) { ctx.io.call('dose', { ml: 1 }); throw new Error('no'); } }, ${parts}`,
      { grants: ['io:call:dose'] },
    );

  async function dosing(call, parts) {
    const doses = [];
    const bench = new Workbench({ calls: { dose: { args: { ml: { min: 1, max: 9 } }, timeout: '1m' } } });
    bench.ports.dose = { call: ({ ml }) => doses.push(ml) && call(ml) };
    return { doses, rig: await bench.host(caller(parts)) };
  }

  test('gives its result or its failure, and runs only with good arguments from a turn that commits', async () => {
    const { doses, rig } = await dosing((ml) => (ml === 2 ? { ml } : Promise.reject(new Error('jammed'))));
    expect(await rig.call('dose', { ml: 2 })).toEqual({ ml: 2 });
    expect(await rig.call('dose', { ml: 3 })).toBe('io-error: "dose" failed: jammed. It may have been done in part.');
    for (const args of [{ ml: 10 }, {}, { ml: 1, more: 1 }]) expect(await rig.call('dose', args)).toMatch(/^bad-input/);
    await rig.call('undone');
    expect(doses).toEqual([2, 3]);
  });

  test('that waited behind a hung one does not run late', async () => {
    const hung = [];
    const { doses, rig } = await dosing(() => new Promise((resolve) => hung.push(resolve)));
    const threads = [1, 2].map((ml) => rig.ask('dose', { ml }));
    expect(await rig.answer(threads[0])).toMatch(/^timeout.*in part/);
    expect(await rig.answer(threads[1])).toMatch(/^timeout.*It did not run/);
    hung[0]();
    await rig.advance(HOUR);
    expect(doses).toEqual([1]);
  });

  test('is not repeated after a power cut, and its sender is told', async () => {
    const { doses, rig } = await dosing(() => new Promise(() => undefined));
    const thread = rig.ask('dose', { ml: 5 });
    await rig.advance(10);
    await rig.powerOn();
    expect([await rig.answer(thread), doses]).toEqual([expect.objectContaining({ code: 'interrupted' }), [5]]);
  });

  test('does not run before its turn is on disk', async () => {
    const { doses, rig } = await dosing(() => true);
    rig.store.isFull = true;
    rig.ask('dose', { ml: 5 });
    await rig.advance(10_000);
    expect(doses).toEqual([]);
  });

  test.each(['', 'await new Promise((go) => setTimeout(go, 5));'])(
    'from a frequent timer is not repeated after a power cut (%#)',
    async (first) => {
      const parts = `start(ctx) { ctx.every('tick', 60000); },
        timers: { async tick(ctx) { ${first} await ctx.io.call('dose', { ml: 1 }); } }`;
      const { doses, rig } = await dosing(() => true, parts);
      await rig.advance(61_000);
      await rig.powerOn();
      await rig.advance(1000);
      expect(doses).toEqual([1]);
    },
  );
});
