import { deepStrictEqual } from 'node:assert';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { PALM } from '../../runtime/base/profiles.ts';
import { KiB } from '../../runtime/base/units.ts';
import { encodeCbor } from '../../runtime/encoding/cbor.ts';
import { encodeState } from '../../runtime/encoding/state.ts';
import { SEEDED, value } from '../support/arbitraries.ts';
import { bundleOf, counter, HostRig } from '../support/host-rig.ts';

const OUT_OF_MEMORY = { code: 'out-of-memory' };

/** An agent with a list of rows, each made by `row` from its number `n`. */
const keeper = (row, manifest = {}, parts = '') =>
  bundleOf(
    `state: { rows: [] }, ${parts} actions: {
      add(ctx, { count }) { const { rows } = ctx.state; for (let n = rows.length; count--; n++) rows.push(${row}); return rows.length },
      rotate(ctx) { const { rows } = ctx.state, n = rows.length; rows.shift(); return rows.push(${row}) },
      halve: (ctx) => (ctx.state.rows = ctx.state.rows.filter((_, n) => n % 2)).length,
      hoard(ctx, { bytes }) { hoarded.push(new Uint8Array(bytes)); return 'kept' } }`,
    manifest,
    'const hoarded = [], sheet = new Uint8Array(500), page = "x".repeat(9000)',
  );

/** Adds rows until not one more fits. */
async function fill(rig) {
  for (let count = 512; count >= 1; count /= 8) while (typeof (await rig.call('add', { count })) === 'number');
  return (await rig.state()).rows.length;
}

const JOINED = 'page + page + page + (1000 + n) + page';

/** Its texts share their parts, which they will not once they are loaded. */
async function overdrawn() {
  const rig = await HostRig.with(keeper(JOINED));
  await rig.call('add', { count: 7 });
  return rig;
}

describe('whatever a turn committed loads again', () => {
  test.each([
    ['small records', '{ at: 1.9e12 + n, level: n / 7, status: "ok", unit: "metres" }'],
    ['one text many times', '"a line that is the same in every row"'],
    ['numbers', 'n'],
    ['pairs', '[n, n / 3]'],
    ['one object many times', 'n % 50 ? rows[n - 1] : { n, list: [1, 2, 3] }'],
    ['views of one buffer', 'sheet.subarray(n % 2)'],
  ])('a heap that is full of %s restarts, swaps and can be freed', async (_, row) => {
    const rig = await HostRig.with(keeper(row));
    const length = await fill(rig);
    const state = encodeState(await rig.state());
    await rig.restart();
    expect(await rig.inspect()).toMatchObject({ phase: 'started' });
    await rig.install(keeper(row, { version: '1.0.1' }, 'start() {},'));
    expect(Buffer.from(encodeState(await rig.state())).equals(state)).toBe(true);
    expect(await rig.call('halve')).toBe(length >> 1);
  });

  test('a ring at 85% of its heap takes no more after a restart, and goes on turning', async () => {
    const rig = await HostRig.with(keeper('{ at: 1.9e12 + n, level: n / 7, status: "ok" }'));
    await rig.call('add', { count: 1500 });
    const before = (await rig.inspect()).heap.used;
    expect(before).toBeGreaterThan(200 * KiB);
    await rig.restart();
    expect((await rig.inspect()).heap.used).toBeLessThan(before + 2 * KiB);
    for (let turn = 0; turn < 20; turn++) expect(await rig.call('rotate')).toBe(1500);
  });

  test('an upgrade has room to copy a state that fills the heap, but may not keep both', async () => {
    const row = '{ n, level: n / 7 }';
    const upgrade = (rows) => `upgrade: ({ rows }) => ({ rows: ${rows} }),`;
    const rig = await HostRig.with(keeper(row));
    const length = await fill(rig);
    const copies = 'rows.map(({ n, level }) => ({ n, metres: level }))';
    const doubling = keeper(row, { version: '2.0.0' }, upgrade(`rows.concat(${copies})`));
    await expect(rig.install(doubling)).rejects.toThrow('256 KiB');
    await rig.install(keeper(row, { version: '2.0.1' }, upgrade(copies)));
    expect((await rig.state()).rows.at(-1)).toEqual({ n: length - 1, metres: (length - 1) / 7 });
    expect(await rig.call('hoard', { bytes: 30_000 })).toMatchObject(OUT_OF_MEMORY);
  });

  test('a version with less memory than the state needs is refused', async () => {
    const rig = await HostRig.with(keeper('{ n }'));
    await fill(rig);
    await expect(rig.install(keeper('{ n }', { version: '2.0.0', memory: '224KiB' }))).rejects.toThrow('224 KiB');
    expect(await rig.inspect()).toMatchObject({ phase: 'started', version: '1.0.0' });
  });

  test('a state that loads past the limit may change, but not grow, however often it restarts', async () => {
    const rig = await overdrawn();
    for (const _ of [1, 2]) {
      await rig.restart();
      expect((await rig.inspect()).heap.used).toBeGreaterThan(256 * KiB);
      expect(await rig.call('add', { count: 1 })).toMatchObject(OUT_OF_MEMORY);
      expect(await rig.call('rotate')).toBe(7);
    }
  });

  test('room past the limit is gone once the agent has stopped using it', async () => {
    const rig = await overdrawn();
    await rig.restart();
    expect(await rig.call('halve')).toBe(3);
    while ((await rig.call('hoard', { bytes: 4000 })) === 'kept');
    expect((await rig.inspect()).heap.used).toBeLessThanOrEqual(256 * KiB);
  });

  test.each([
    ['joined texts', JOINED, 7],
    ['joined texts of wide characters', `${JOINED} + "€"`, 3],
    ['views of one buffer', 'sheet.subarray(0)', 524],
  ])('%s cannot make a state that would load at many times the limit', async (_, row, most) => {
    const rig = await HostRig.with(keeper(row));
    expect(await fill(rig)).toBe(most);
  });

  test('a large default state makes way for the stored one', async () => {
    const rig = await HostRig.with(bundleOf('state: { samples: new Uint8Array(120000) }'));
    await rig.restart();
    expect((await rig.inspect()).heap.used).toBeLessThan(200 * KiB);
  });

  test('loading a state is not charged to a small budget', async () => {
    const rig = await HostRig.with(keeper('{ n }', { turn: '1ms', memory: '4MiB' }));
    for (let turn = 0; turn < 60; turn++) await rig.call('add', { count: 250 });
    await rig.restart();
    expect(await rig.call('add', { count: 1 })).toBe(15_001);
  });

  test('any value is the same to the agent after a restart', async () => {
    const rig = await HostRig.with(
      bundleOf('actions: { put(ctx, [any]) { ctx.state = [any, any] }, show: (ctx) => JSON.stringify(ctx.state) }'),
    );
    await fc.assert(
      fc.asyncProperty(value, async (anything) => {
        await rig.call('put', [anything]);
        const shown = await rig.call('show');
        await rig.do(rig.host.stop('probe'));
        await rig.do(rig.host.start('probe'));
        expect(await rig.call('show')).toBe(shown);
        deepStrictEqual(await rig.state(), [anything, anything]);
      }),
      SEEDED,
    );
  });
});

describe('a full heap', () => {
  test('gets room for the action that frees it, and for no other', async () => {
    const rig = await HostRig.with(keeper('{ n }'));
    const length = await fill(rig);
    const padding = 'x'.repeat(20_000);
    expect(await rig.call('hoard', { bytes: 20_000 })).toMatchObject(OUT_OF_MEMORY);
    expect(await rig.call('halve', { padding })).toBe(length >> 1);
  });

  test('keeps no more than its limit after a loan', async () => {
    const rig = await HostRig.with(keeper('{ n }'));
    for (const _ of [1, 2, 3]) {
      await fill(rig);
      await rig.call('halve');
      await fill(rig);
      expect((await rig.inspect()).heap.used).toBeLessThanOrEqual(256 * KiB);
    }
  });
});

test('one object at two places in state stays one through a restart, a swap and a rollback', async () => {
  const linked = (version, parts = '') =>
    bundleOf(
      `${parts} stop() {}, actions: {
        open(ctx) { if (${version === '2.0.0'}) throw 1; const job = { tries: 0 }; ctx.state = { jobs: [{ tries: 0 }, job], current: job } },
        retry(ctx) { ctx.state.current.tries++; return ctx.state.jobs.map(({ tries }) => tries) } }`,
      { version },
    );
  const rig = await HostRig.with(linked('1.0.0'));
  await rig.call('open');
  expect(await rig.call('retry')).toEqual([0, 1]);
  await rig.restart();
  expect(await rig.call('retry')).toEqual([0, 2]);
  await rig.install(linked('2.0.0', 'upgrade: (old) => old,'), { probation: 60_000 });
  expect(await rig.call('retry')).toEqual([0, 3]);
  for (const args of [1, 2, 3]) await rig.call('open', args);
  expect(await rig.inspect()).toMatchObject({ version: '1.0.0' });
  expect(await rig.call('retry')).toEqual([0, 3]);
});

describe('the limit on state', () => {
  const PUT = 'put(ctx, [state]) { ctx.state = state; return "kept" }';

  test('is exact for any value, in the first turn of a slice or a later one', async () => {
    const profile = { ...PALM, message: 64 * KiB };
    const rig = await HostRig.with(bundleOf(`actions: { ${PUT} }`), { profile });
    await fc.assert(
      fc.asyncProperty(value, async (anything) => {
        const state = [anything, 0.5, 'é€'];
        const size = encodeCbor(state).length;
        for (const [limit, answer] of [
          [size, 'kept'],
          [size - 1, expect.objectContaining({ code: 'too-large' })],
        ]) {
          await rig.call('put', [0]);
          rig.host.services.profile.state = limit;
          const threads = [state, 0, state].map((next) => rig.ask('put', [next]));
          await rig.advance(0);
          expect(threads.map((thread) => rig.answers(thread)[0].content)).toEqual([answer, 'kept', answer]);
        }
      }),
      SEEDED,
    );
  });

  test('holds for many small objects', async () => {
    const rig = await HostRig.with(keeper('{ t: 1.9e12 + n }', { memory: '2MiB' }), { profile: { state: 64 * KiB } });
    await fill(rig);
    expect(await rig.call('add', { count: 1 })).toMatchObject({ code: 'too-large' });
    expect((await rig.inspect()).stateBytes).toBeLessThanOrEqual(64 * KiB);
  });

  test('lets a state that is already past it load and shrink, but not grow', async () => {
    const rig = await HostRig.with(keeper('n + 0.5'));
    await rig.call('add', { count: 1000 });
    rig.options.profile = { state: 4 * KiB };
    await rig.restart();
    expect(await rig.call('add', { count: 1 })).toMatchObject({ code: 'too-large' });
    expect(await rig.call('halve')).toBe(500);
  });
});

test.each([
  ['out-of-memory', 'for (const all = [];;) all.push({})'],
  ['out-of-memory', 'await 0; for (const all = [];;) all.push({})'],
  ['out-of-memory', 'await (async () => { for (;;) kept = { kept } })()'],
  ['out-of-memory', 'await new Promise((resolve) => { try { for (;;) kept = { kept } } catch {} resolve() })'],
  ['out-of-memory', 'new ArrayBuffer(2 ** 40)'],
  ['stack-overflow', 'const down = () => 1 + down(); down()'],
])('%s in an async function that nobody awaits fails the turn: %s', async (code, work) => {
  const action = `half(ctx) { (async () => { ctx.state.count++; ${work}; ctx.state.count++ })(); return 'ok' }`;
  const rig = await HostRig.with(counter(action, '', { memory: '1MiB' }, 'let kept'));
  expect(await rig.call('half')).toMatchObject({ code });
  expect(await rig.call('add')).toBe(1);
});
