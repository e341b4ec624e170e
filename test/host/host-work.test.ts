import { expect, test } from 'vitest';
import { KiB } from '../../runtime/base/units.ts';
import { bundleOf, HostRig } from '../support/host-rig.ts';

const MANIFEST = { memory: '4MiB', grants: ['send:*', 'space'] };
const sending = (content) => `ctx.send({ performative: 'inform', receivers: ['a@b'], content: ${content} })`;

/** An agent that does `work` a number of times in one turn, whether or not it is refused. */
const repeater = (setUp, work) =>
  bundleOf(
    `actions: { run(ctx, { count }) { ${setUp}; while (count--) try { ${work} } catch {} throw new Error('undo') } }`,
    MANIFEST,
  );

/** Each count takes the host about a second, or more, and once fitted the default budget. */
test.each([
  [
    'listing past its own new items',
    'for (let n = 0; n < 1000; n++) ctx.space.put("k" + n, 1)',
    'ctx.space.list("a")',
    10_000,
  ],
  ['reading text that is not ASCII', 'const text = "é".repeat(2e5)', sending('text'), 500],
  ['decoding it', 'const bytes = new TextEncoder().encode("€".repeat(1e5))', 'new TextDecoder().decode(bytes)', 700],
  [
    'copying small byte arrays',
    'const all = Array.from({ length: 5e3 }, () => new Uint8Array(1))',
    sending('all'),
    300,
  ],
  ['copying a wide object', 'const all = {}; for (let n = 0; n < 2e4; n++) all["k" + n] = 1', sending('all'), 60],
  ['naming a deep fault', 'let deep = [undefined]; for (let n = 0; n < 60; n++) deep = [deep]', 'ctx.send(deep)', 6000],
  ['reading rejections', 'const bytes = new Uint8Array(1900)', 'Promise.reject(bytes).catch(Boolean)', 8000],
  [
    'sorting marks',
    'const marks = "\\u0301\\u0316".repeat(7000)',
    '("a" + marks).localeCompare("A" + marks, "de")',
    12,
  ],
  [
    'looking for locales',
    'const locales = Array(100).fill().map((_, n) => "qq-" + (100 + n))',
    '(1).toLocaleString(locales)',
    500,
  ],
  ['dividing a BigInt', 'const big = (1n << 50000n) - 1n', 'big.toString()', 150],
])('the meter counts %s', async (_, setUp, work, count) => {
  const rig = await HostRig.with(repeater(setUp, work));
  expect(await rig.call('run', { count: 0 })).toMatchObject({ message: 'undo' });
  expect(await rig.call('run', { count })).toMatchObject({ code: 'timeout' });
});

test("the meter counts listing past another agent's items", async () => {
  const fill = 'actions: { fill(ctx) { for (let n = 0; n < 1000; n++) ctx.space.put("k" + n, 1) } }';
  const rig = await HostRig.with([repeater('', 'ctx.space.list()'), bundleOf(fill, { ...MANIFEST, name: 'owner' })]);
  expect(await rig.call('run', { count: 5000 })).toMatchObject({ message: 'undo' });
  await rig.call('fill', {}, { to: 'owner' });
  expect(await rig.call('run', { count: 5000 })).toMatchObject({ code: 'timeout' });
});

test('an agent pays for the new engine that its hang needs', async () => {
  const hang = 'actions: { hang: () => Array.prototype.indexOf.call({ length: 2 ** 53 }, 1) }';
  const rig = await HostRig.with(bundleOf(hang, { turn: '1ms' }));
  expect(await rig.call('hang')).toMatchObject({ code: 'timeout' });
  expect((await rig.inspect()).cpuMilliseconds).toBeGreaterThan(10);
});

test('a turn cannot pile up copies of an item by putting it again and again', async () => {
  const put =
    'actions: { put(ctx, { count }) { while (count--) ctx.space.put("k", new Uint8Array(1e4)); return "ok" } }';
  const rig = await HostRig.with(bundleOf(put, MANIFEST), { profile: { outbox: 100 * KiB } });
  expect(await rig.call('put', { count: 11 })).toMatchObject({ code: 'quota' });
  expect(await rig.call('put', { count: 10 })).toBe('ok');
});
