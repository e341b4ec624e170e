import { describe, expect, test } from 'vitest';
import { bundleOf, HOUR, HostRig, START } from '../support/host-rig.ts';

const DAY = 24 * HOUR;

const ticker = (start, manifest = {}, tick = 'ctx.state.push([Date.now(), late]);') =>
  bundleOf(
    `state: [], start(ctx) { ${start} },
     timers: { tick(ctx, { name, late }) { ${tick} } },
     actions: { run(ctx, { method, args }) { ctx[method](...args); }, known: (ctx) => ctx.isTimeKnown() }`,
    manifest,
  );
const ticks = async (rig, since = START) => (await rig.state()).map(([time, late]) => [time - since, late]);
const dates = async (rig) => (await rig.state()).map(([time]) => new Date(time).toISOString().slice(5, 16));

test('`after` fires once, is replaced by its name, and can be cancelled', async () => {
  const start = "ctx.after('tick', 10); ctx.after('tick', 30); ctx.after('tick:2', 20); ctx.cancel('tick:2');";
  const rig = await HostRig.with(ticker(start));
  await rig.advance(HOUR);
  expect(await ticks(rig)).toEqual([[30, 0]]);
  expect(await rig.keys()).not.toContain('timers/probe');
});

test('restarts do not put off a timer that `start` sets each time', async () => {
  const rig = await HostRig.with(ticker("ctx.every('tick', 1000);"));
  for (let boot = 0; boot < 4; boot++) await rig.advance(600).then(() => rig.restart());
  expect((await ticks(rig)).flat()).toEqual([1000, 0, 2000, 0]);
});

test('an overdue timer fires once, is told how late it is, and keeps its beat', async () => {
  const rig = await HostRig.with(ticker("ctx.every('tick', 1000);"));
  await rig.powerOn(START + 10_500);
  await rig.advance(500);
  expect((await ticks(rig)).flat()).toEqual([10_500, 9500, 11_000, 0]);
});

test('a tick that throws is undone, and the next still comes', async () => {
  const tick = `ctx.state.push([Date.now(), late]); if (Date.now() === ${START + 1000}) throw 1;`;
  const rig = await HostRig.with(ticker("ctx.every('tick', 1000);", {}, tick));
  await rig.advance(2000);
  expect(await ticks(rig)).toEqual([[2000, 0]]);
});

test('a stopped agent does not tick', async () => {
  const rig = await HostRig.with(ticker("ctx.every('tick', 1000);"));
  await rig.do(rig.host.stop('probe'));
  await rig.advance(5200);
  await rig.do(rig.host.start('probe'));
  expect(await ticks(rig)).toEqual([[5200, 4200]]);
});

test('a power cut does not repeat a rare tick that only drove an output', async () => {
  const manifest = { grants: ['io:write:dose'] };
  const rig = await HostRig.with(ticker(`ctx.every('tick', ${DAY});`, manifest, "ctx.io.write('dose', 5);"));
  await rig.advance(DAY + HOUR);
  await rig.powerOn();
  expect(rig.writes).toEqual([['dose', 5]]);
});

test('a timer goes when a new version has no handler for it', async () => {
  const rig = await HostRig.with(ticker("ctx.every('tick', 1000);"));
  await rig.install(bundleOf('', { version: '2.0.0' }));
  expect((await rig.inspect()).timers).toEqual([]);
  expect(await rig.keys()).not.toContain('timers/probe');
});

test.each([
  ['after', ['tock', 5], 'Did you mean "tick"?'],
  ['after', ['tick', -1], 'a delay must be'],
  ['every', ['tick', 0], 'a delay must be'],
  ['every', ['tick', '5s'], 'a delay must be'],
  ['at', ['tick', '24:00', 'UTC'], 'not a time of day'],
  ['at', ['tick', '06:30', 'Lisbon'], 'not a time zone'],
  ['at', ['tick', '06:30'], 'not a time zone'],
])('ctx.%s with %j says what is wrong', async (method, args, text) => {
  const rig = await HostRig.with(ticker('', { turn: '2s' }));
  expect((await rig.call('run', { method, args })).message).toContain(text);
});

describe('ctx.at', () => {
  test.each([
    ['keeps to local time', '06:30', '03-30', ['03-30T06:30', '03-31T05:30', '04-01T05:30']],
    ['runs a skipped time an hour later', '01:30', '03-30', ['03-30T01:30', '03-31T01:30', '04-01T00:30']],
    ['runs a repeated time once', '01:30', '10-26', ['10-26T00:30', '10-27T00:30', '10-28T01:30']],
  ])('%s when the clocks change', async (_, time, day, expected) => {
    const now = Date.parse(`2030-${day}T00:00Z`);
    const rig = await HostRig.with(ticker(`ctx.at('tick', '${time}', 'Europe/Lisbon');`), { now });
    await rig.advance(2.5 * DAY);
    expect(await dates(rig)).toEqual(expected);
  });

  test('recovers from a clock that was years ahead', async () => {
    const rig = await HostRig.with(ticker("ctx.at('tick', '06:30', 'UTC');"), { now: Date.UTC(2099, 0) });
    await rig.powerOn(START);
    await rig.advance(DAY);
    expect(await dates(rig)).toEqual(['01-01T06:30']);
  });
});

describe('a device that boots in 1970', () => {
  const unsure = { now: 0, trustsOwnClock: false };

  test('keeps the length of a delay when it learns the time', async () => {
    const rig = await HostRig.with(ticker("ctx.after('tick', 10000);"), unsure);
    await rig.advance(4000);
    expect(await rig.call('known')).toBe(false);
    rig.time.learn(START);
    await rig.advance(HOUR);
    expect([await rig.call('known'), await ticks(rig)]).toEqual([true, [[6000, 0]]]);
  });

  test('moves a daily timer to the real time of day', async () => {
    const rig = await HostRig.with(ticker("ctx.at('tick', '06:30', 'UTC');"), unsure);
    rig.time.learn(START + 12 * HOUR);
    await rig.advance(DAY);
    expect(await dates(rig)).toEqual(['01-02T06:30']);
  });

  test('goes on ticking, although its timers were set in 2030', async () => {
    const rig = await HostRig.with([], unsure);
    rig.time.learn(START);
    await rig.install(ticker("ctx.every('tick', 1000);"));
    await rig.powerOn(0);
    await rig.advance(2000);
    expect((await ticks(rig, 0)).flat()).toEqual([1000, 0, 2000, 0]);
  });

  test('refuses a message with a deadline until it knows the time', async () => {
    const rig = await HostRig.with(ticker(''), unsure);
    const replyBy = new Date(START + HOUR).toISOString();
    expect(await rig.call('known', {}, { replyBy })).toMatchObject({ code: 'time-unknown' });
    rig.time.learn(START);
    expect(await rig.call('known', {}, { replyBy })).toBe(true);
  });
});
