import { describe, expect, test } from 'vitest';
import { shipped } from '../support/field.ts';
import { Workbench } from '../support/workbench.ts';

const MINUTE = 60_000;

async function site(config = {}, outputs = { relay: {} }, options = {}) {
  const bench = new Workbench({ outputs, inputs: { interlock: {} } }, { interlock: true });
  const rig = await bench.host([], options);
  await rig.install(await shipped('relay'), { config });
  const call = (action, args) => rig.call(action, args, { to: 'relay' });
  const alerts = () => rig.sent.filter(({ ontology }) => ontology === 'midge-alert').map(({ content }) => content.text);
  return { bench, rig, call, alerts, isOn: (name = 'relay') => bench.levels[name].at(-1) };
}

test('a command is answered once the relay has switched, and is not taken up again after a restart', async () => {
  const { rig, call, isOn } = await site();
  expect([await call('on'), isOn()]).toEqual([{ relay: 'relay', on: true, by: 'command' }, true]);
  expect([await call('off'), isOn()]).toEqual([{ relay: 'relay', on: false, by: null }, false]);
  await call('on');
  await rig.powerOn();
  await rig.advance(5 * MINUTE);
  expect(await call('status')).toEqual([{ relay: 'relay', on: false, by: null }]);
});

test('a pulse ends on time through a swap, and is never repeated after a power cut', async () => {
  const { bench, rig, call, isOn } = await site();
  await call('pulse', { seconds: 10 });
  await rig.advance(4000);
  await rig.install(await shipped('relay'), { config: { pause: 100 } });
  await rig.advance(5990);
  expect(isOn()).toBe(true);
  await rig.advance(20);
  await call('pulse', { seconds: 10 });
  await rig.powerOn();
  await rig.advance(5 * MINUTE);
  expect(bench.changes('relay')).toEqual([false, true, false, true, false]);
});

test('with a slow driver, off and then on leaves it on, and a second command makes no break', async () => {
  const { bench, rig, call } = await site();
  const write = (value) => new Promise((done) => rig.clock.after(50, () => done(bench.levels.relay.push(value))));
  bench.ports.relay = { write };
  bench.wires.relay.lost('plugged in again');
  await rig.advance(2000);
  await call('on');
  rig.ask('off', {}, { to: 'relay' });
  await rig.advance(10);
  expect(await call('on')).toMatchObject({ on: true });
  await call('pulse', { seconds: 60 });
  await rig.advance(50_000);
  expect(bench.changes('relay')).toEqual([false, true, false, true]);
});

test('the sender of a pulse that may not have run is told', async () => {
  const { bench, rig } = await site();
  bench.wires.relay.lost('unplugged');
  const thread = rig.ask('pulse', { seconds: 1 }, { to: 'relay' });
  await rig.advance(10);
  await rig.powerOn();
  expect([(await rig.answer(thread)).code, bench.changes('relay')]).toEqual(['interrupted', [false]]);
});

test('a relay that cannot be reached fails the command, and does not come on later', async () => {
  const { bench, rig, call } = await site();
  bench.ports.relay = { write: () => Promise.reject(new Error('unplugged')) };
  bench.wires.relay.lost('unplugged');
  expect((await call('on')).message).toContain('was not seen to come on');
  bench.ports.relay = undefined;
  await rig.advance(5 * MINUTE);
  expect(bench.changes('relay')).toEqual([false]);
});

test('a command that ends because its relay is out of reach is not dropped in silence', async () => {
  const { bench, rig, call, alerts, isOn } = await site();
  await call('on');
  bench.wires.relay.offline('the bridge is restarting');
  await rig.advance(1500);
  bench.wires.relay.online();
  await rig.advance(MINUTE);
  expect([isOn(), alerts()]).toEqual([false, [expect.stringContaining('its command is dropped')]]);
});

test('a command writes its own relay once, even if it should be there already, and no other', async () => {
  const { bench, call } = await site({}, { 'relay-a': {}, 'relay-b': {} });
  for (const levels of Object.values(bench.levels)) levels.length = 0;
  for (const action of ['off', 'on', 'on']) await call(action, { relay: 'relay-a' });
  expect(bench.levels).toMatchObject({ 'relay-a': [false, true, true], 'relay-b': [] });
});

test("the device's longest on-time ends a run, and the next command works", async () => {
  const { bench, rig, call } = await site({}, { relay: { maxOn: '1m' } });
  await call('on');
  await rig.advance(5 * MINUTE);
  expect(await call('status')).toMatchObject([{ on: false, by: null }]);
  await call('on');
  expect(bench.changes('relay')).toEqual([false, true, false, true]);
});

test.each([false, Number.NaN])('an interlock that gives %s switches off, and keeps off', async (sample) => {
  const { bench, rig, call, alerts, isOn } = await site({ interlocks: { relay: 'interlock' } });
  await call('on');
  await bench.set('interlock', sample);
  expect([isOn(), alerts()]).toEqual([false, [expect.stringContaining('since interlock is open')]]);
  expect((await call('pulse', { seconds: 1 })).message).toContain('stays off');
  await bench.set('interlock', true);
  await rig.advance(5 * MINUTE);
  expect(isOn()).toBe(false);
});

test('two relays of a group are never on together, and there is a pause between them', async () => {
  const { rig, call, isOn } = await site(
    { exclusive: [['relay-up', 'relay-down']] },
    { 'relay-up': {}, 'relay-down': {} },
  );
  await call('on', { relay: 'relay-up' });
  expect((await call('on', { relay: 'relay-down' })).message).toBe('relay-down stays off while relay-up is on.');
  rig.ask('off', { relay: 'relay-up' }, { to: 'relay' });
  const thread = rig.ask('on', { relay: 'relay-down' }, { to: 'relay' });
  await rig.advance(490);
  expect([isOn('relay-up'), isOn('relay-down')]).toEqual([false, false]);
  expect(await rig.answer(thread)).toMatchObject({ on: true });
  expect((await call('on')).message).toBe('"relay" must be one of relay-up, relay-down.');
});

describe('a schedule', () => {
  const config = { zone: 'Europe/Paris', schedule: [{ on: '23:55', off: '00:05' }] };
  /** Ten minutes before the window opens. */
  const now = Date.parse('2030-01-01T23:45:00+01:00');
  const DAY = 1440;

  test('runs past midnight, in its zone', async () => {
    const { rig, isOn } = await site(config, undefined, { now });
    const seen = [];
    for (const minutes of [9, 2, 8, 2]) {
      await rig.advance(minutes * MINUTE);
      seen.push(isOn());
    }
    expect(seen).toEqual([false, true, true, false]);
  });

  test.each([
    ['within its window', 12, 2, true],
    ['from before its window into it', 5, 10, true],
    ['from one window into the next', 12, DAY, true],
    ['for days, into a window', 5, 3 * DAY + 10, true],
    ['past its end', 12, 10, false],
    ['over all of it', 5, 20, false],
  ])('after a power cut %s, is where it should be', async (_, minute, downtime, wanted) => {
    const { bench, rig, isOn } = await site(config, undefined, { now });
    await rig.advance(minute * MINUTE);
    bench.levels.relay = [];
    await rig.powerOn(rig.clock.wall() + downtime * MINUTE);
    await rig.advance(MINUTE);
    expect(bench.changes('relay')).toEqual(wanted ? [false, true] : [false]);
    await rig.advance(8 * MINUTE);
    expect(isOn()).toBe(false);
  });

  test('switches nothing on by a clock that may be wrong', async () => {
    const { bench, rig, alerts } = await site(config, undefined, { now, trustsOwnClock: false });
    await rig.advance(15 * MINUTE);
    expect([bench.changes('relay'), alerts()]).toEqual([[false], [expect.stringContaining('time is not known')]]);
  });
});

test.each([
  [{ interlock: {} }, 'no setting "interlock"'],
  [{ interlocks: { relay: 'interlok' } }, 'no input "interlok"'],
  [{ exclusive: [['relay', 'relay-2']] }, 'not "relay-2"'],
  [{ schedule: [{ on: '6am', off: '07:00' }] }, 'not "6am"'],
  [{ schedule: [{ on: '06:00', off: '07:00', day: ['sat'] }] }, 'a window with "day"'],
  [{ schedule: [{ on: '06:00', off: '07:00', days: ['samstag'] }] }, 'not ["samstag"]'],
  [{ schedule: [{ on: '06:00', off: '07:00', days: [] }] }, 'needs "days" as a list'],
  [{ schedule: [{ on: '06:00', off: '6:00' }] }, 'both at 06:00'],
  [{ schedule: [null] }, 'must hold windows'],
  [{ zone: 'Berlin' }, '"Berlin" is not a time zone'],
])('a deployment with %j is refused', async (config, message) => {
  await expect(site(config)).rejects.toThrow(message);
});
