import { describe, expect, test } from 'vitest';
import { PALM } from '../../runtime/base/profiles.ts';
import { bundleIdOf } from '../../runtime/bundle/bundle.ts';
import { signRollbackOrder } from '../../runtime/bundle/rollback-order.ts';
import { bundleOf, counter, HostRig, KEY } from '../support/host-rig.ts';

const MINUTE = 60_000;
const UPGRADE = 'upgrade: ({ count }) => ({ count: count + 100 })';
const [V1, V2, V3] = ['1.0.0', '2.0.0', '3.0.0'].map((version) => counter('', UPGRADE, { version }));

const order = (from, to, counter, key = KEY) => ({
  rollback: signRollbackOrder({ app: 'probe', from: bundleIdOf(from), to: bundleIdOf(to), counter }, key),
});

describe('floors', () => {
  test('an older version is refused after the app was removed during its probation', async () => {
    const rig = await HostRig.with(V1);
    await rig.install(V2, { probation: MINUTE });
    await rig.do(rig.host.remove('probe'));
    await expect(rig.install(V1)).rejects.toThrow('is older than 2.0.0');
    expect(await rig.keys()).toEqual([expect.stringMatching(/^floor\//), 'format']);
  });

  test('an older version is refused after the app was swapped out during its probation, and then removed', async () => {
    const rig = await HostRig.with(V1);
    await rig.install(V2, { probation: MINUTE });
    await rig.install(counter('', '', { name: 'other' }), { swapOut: 'probe' });
    await rig.do(rig.host.remove('probe'));
    await expect(rig.install(V1)).rejects.toThrow('is older than 2.0.0');
  });

  test('an agent that stayed behind its twin can still be configured', async () => {
    const rig = await HostRig.with(V1);
    await rig.install(V2, { name: 'twin' });
    expect(await rig.install(V1, { config: { a: 1 } })).toMatchObject({ outcome: 'swapped', version: '1.0.0' });
  });

  test("a developer's drafts replace their release and each other without `upgrade`, on their own node only", async () => {
    const draft = (number, node = 'pi') =>
      bundleOf(`state: { count: 0, draft: ${number} }, ${UPGRADE}`, {}, '', KEY, { node, number });
    const rig = await HostRig.with([V1, draft(1), draft(2)]);
    expect(await rig.state()).toEqual({ count: 0, draft: 1 });
    await expect(rig.install(draft(3, 'other'))).rejects.toThrow('for other alone');
    await rig.install(V1);
    await expect(rig.install(draft(1))).rejects.toMatchObject({ code: 'conflict' });
  });
});

describe('a rollback order', () => {
  test('takes a version that has passed back to an older one, with its state and no `upgrade`', async () => {
    const rig = await HostRig.with([V1, V2]);
    await rig.call('add');
    await rig.install(V1, order(V2, V1, 1));
    expect(await rig.inspect()).toMatchObject({ version: '1.0.0', state: { count: 101 } });
    expect(await rig.install(counter('', '', { version: '1.0.1' }))).toMatchObject({ outcome: 'swapped' });
  });

  test('during probation undoes the swap, state and all', async () => {
    const rig = await HostRig.with(V1);
    await rig.install(V2, { probation: MINUTE });
    await rig.install(V1, { ...order(V2, V1, 1), probation: MINUTE });
    await rig.powerOn();
    expect(await rig.inspect()).toMatchObject({
      version: '1.0.0',
      phase: 'started',
      onProbation: false,
      state: { count: 0 },
    });
    expect((await rig.host.replacedState('probe', 'rollback')).state).toEqual({ count: 100 });
  });

  test('that is played again is refused, after a restart too', async () => {
    const rig = await HostRig.with([V1, V2]);
    await rig.install(V1, order(V2, V1, 7));
    await rig.install(V2, { probation: MINUTE });
    await rig.restart();
    for (const old of [7, 6]) await expect(rig.install(V1, order(V2, V1, old))).rejects.toThrow('is an old one');
    expect(await rig.install(V1, order(V2, V1, 8))).toMatchObject({ version: '1.0.0' });
  });

  test('serves each agent that ran the newer bundle, once', async () => {
    const rig = await HostRig.with(V2);
    await rig.install(V2, { name: 'twin' });
    for (const name of ['probe', 'twin']) await rig.install(V1, { name, ...order(V2, V1, 1) });
    await rig.install(V2, { name: 'twin' });
    await expect(rig.install(V1, { name: 'twin', ...order(V2, V1, 1) })).rejects.toThrow('is an old one');
  });

  test.each([
    ['leaves another bundle', order(V3, V1, 1), 'names other bundles'],
    ['goes to another bundle', order(V2, V3, 1), 'names other bundles'],
    ['is signed by a stranger', order(V2, V1, 1, new Uint8Array(32)), 'unknown key'],
    ['is a bundle', { rollback: V1 }, 'not a rollback order'],
  ])('that %s is refused', async (_, options, reason) => {
    const rig = await HostRig.with(V2);
    await expect(rig.install(V1, options)).rejects.toThrow(reason);
  });
});

describe('a handheld with no room', () => {
  const app = (name, parts = '', padding = 0) =>
    counter('', parts, { name, memory: '192KiB' }, `/*${'x'.repeat(padding)}*/`);

  test.each([
    [
      'storage',
      { storage: 50_000 },
      {},
      /needs 29\.\d KiB of storage, and 19\.\d KiB of 48\.8 KiB is free.*probe \(29\.\d KiB\)/,
    ],
    [
      'heap',
      {},
      { pinned: true },
      /needs 192 KiB of heap, and pinned agents leave 64 KiB of 256 KiB.*probe \(192 KiB\)/,
    ],
  ])(
    'in its %s refuses with the numbers, and swaps one app out for another and back',
    async (_, limits, options, numbers) => {
      const [first, second] = [app('probe', '', 30_000), app('other', '', 30_000)];
      const rig = await HostRig.with([], { profile: { ...PALM, ...limits } });
      await rig.install(first, options);
      await rig.call('add');
      await expect(rig.install(second)).rejects.toThrow(numbers);
      await rig.install(second, { swapOut: 'probe' });
      const waiting = rig.ask('add');
      await rig.restart();
      expect(rig.host.list()).toMatchObject([
        { name: 'other', phase: 'started' },
        { parked: true, phase: 'stopped' },
      ]);
      await expect(rig.do(rig.host.start('probe'))).rejects.toThrow('swapped out');
      await rig.install(first, { swapOut: 'other' });
      expect(await rig.answer(waiting)).toBe(2);
    },
  );

  test('keeps the first app running if the second does not start', async () => {
    const rig = await HostRig.with(app('probe', 'stop(ctx) { ctx.state.count = -1; }'), { profile: PALM });
    await expect(rig.install(app('other', 'start() { null.x; }'), { swapOut: 'probe' })).rejects.toThrow(
      'did not start',
    );
    expect(await rig.call('add')).toBe(1);
  });

  test('does not start a stopped agent whose heap has gone to a pinned one', async () => {
    const rig = await HostRig.with(app('probe'), { profile: PALM });
    await rig.do(rig.host.stop('probe'));
    await rig.install(app('other'), { pinned: true });
    await expect(rig.do(rig.host.start('probe'))).rejects.toThrow('there is no room');
  });
});
