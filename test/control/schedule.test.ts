import { describe, expect, test } from 'vitest';
import { shipped } from '../support/field.ts';
import { bundleOf } from '../support/host-rig.ts';
import { Workbench } from '../support/workbench.ts';

const MINUTE = 60_000;
const windowOf = (span, more = {}) => ({ on: span.split('-')[0], off: span.split('-')[1], ...more });

/** A relay in Berlin. Times are in UTC, which is an hour behind it in winter and two in summer. */
async function site(from, windows, { relay = {}, first = { interlock: true }, config = {}, before } = {}) {
  const bench = new Workbench({ outputs: { relay }, inputs: { interlock: {} } }, first);
  const switches = [];
  let [rig, isOn] = [undefined, false];
  bench.ports.relay = {
    write(value) {
      if (value !== isOn) switches.push(`${value ? 'on' : 'off'} ${new Date(rig.clock.wall()).toJSON().slice(11, 19)}`);
      isOn = value;
    },
  };
  rig = await bench.host([], { now: Date.parse(`${from}Z`) });
  const deploy = async (schedule) =>
    rig.install(await shipped('relay'), { config: { zone: 'Europe/Berlin', schedule, ...config } });
  await before?.(rig);
  await deploy(windows.map((window) => (typeof window === 'string' ? windowOf(window) : window)));
  const switchesAfter = async (minutes) => {
    await rig.advance(minutes * MINUTE);
    return switches;
  };
  return { bench, rig, deploy, switchesAfter, call: (action, args) => rig.call(action, args, { to: 'relay' }) };
}

test.each([
  ['in the hour that the clocks skip', '2027-03-28T00:50', ['02:00-03:00'], 80, []],
  ['that opens in that hour', '2027-03-28T00:50:07', ['02:30-03:15'], 80, ['on 01:00:00', 'off 01:15:00']],
  ['that closes in that hour', '2027-03-28T00:40:07', ['01:45-02:30'], 80, ['on 00:45:00', 'off 01:00:00']],
  ['in the hour that they repeat', '2027-10-31T00:10', ['02:15-02:30'], 120, ['on 00:15:00', 'off 00:30:00']],
  ['that is open as they go back', '2027-10-31T00:40', ['02:45-03:05'], 90, ['on 00:45:00', 'off 02:05:00']],
  ['that overlaps another', '2027-01-04T06:59', ['08:00-08:11', '08:10-08:14'], 20, ['on 07:00:00', 'off 07:14:00']],
  ['that adjoins another', '2027-01-04T06:59', ['08:05-08:09', '08:00-08:05'], 20, ['on 07:00:00', 'off 07:09:00']],
  ['that is open when it is deployed', '2027-01-04T07:03', ['08:00-08:05'], 5, ['on 07:03:00', 'off 07:05:00']],
  ['for Saturdays, on a Friday', '2027-01-08T22:50', [windowOf('23:55-00:05', { days: ['sat'] })], 20, []],
  [
    'for Saturdays, into Sunday',
    '2027-01-09T22:50',
    [windowOf('23:55-00:05', { days: ['sat'] })],
    20,
    ['on 22:55:00', 'off 23:05:00'],
  ],
  [
    'for all of Saturday',
    '2027-01-09T22:50',
    [windowOf('00:00-24:00', { days: ['sat'] })],
    20,
    ['on 22:50:00', 'off 23:00:00'],
  ],
])('a window %s', async (_, from, windows, minutes, switches) => {
  const { switchesAfter } = await site(from, windows);
  expect(await switchesAfter(minutes)).toEqual(switches);
});

describe('five minutes into a window', () => {
  const open = (options) => site('2027-01-04T07:05', ['08:00-08:10', '08:15-08:20'], options);
  const NEXT = ['on 07:15:00', 'off 07:20:00'];

  test('`off` holds through a restart and a deployment, until the next window', async () => {
    const { rig, call, deploy, switchesAfter } = await open();
    await call('off');
    await rig.powerOn();
    await deploy(['08:00-08:10', '08:15-08:20', '12:00-13:00'].map((span) => windowOf(span)));
    expect(await switchesAfter(20)).toEqual(['on 07:05:00', 'off 07:05:00', ...NEXT]);
  });

  test('a new schedule counts at once, whether it opens a window or closes one', async () => {
    const { call, deploy, switchesAfter } = await open();
    await call('off');
    await deploy([windowOf('08:00-09:00')]);
    await switchesAfter(1);
    await deploy([]);
    expect((await switchesAfter(1)).slice(2)).toEqual(['on 07:05:00', 'off 07:06:00']);
  });

  test('`on` lasts past its end, and the next window takes over', async () => {
    const { call, switchesAfter } = await open();
    await call('on');
    expect(await switchesAfter(20)).toEqual(['on 07:05:00', 'off 07:20:00']);
  });

  test("the device's longest on-time is not begun again", async () => {
    const { switchesAfter } = await open({ relay: { maxOn: '1m' } });
    expect(await switchesAfter(20)).toEqual(['on 07:05:00', 'off 07:06:00', 'on 07:15:00', 'off 07:16:00']);
  });

  test('a clean restart, in which the relay is seen to go off, does not end it', async () => {
    const { bench, rig, switchesAfter } = await open();
    await switchesAfter(1);
    await rig.do(bench.board.shutDown('the device is shutting down'));
    await switchesAfter(1);
    await rig.powerOn();
    expect(await switchesAfter(5)).toEqual(['on 07:05:00', 'off 07:06:00', 'on 07:07:00', 'off 07:10:00']);
  });

  test('a relay that is out of reach for a moment has no break', async () => {
    const { bench, switchesAfter } = await open();
    await switchesAfter(1);
    bench.wires.relay.lost('unplugged');
    expect(await switchesAfter(6)).toEqual(['on 07:05:00', 'off 07:10:00']);
  });

  test('an interlock that is slow to start is waited for, and one that opens ends it', async () => {
    const { bench, rig, switchesAfter } = await open({ first: {}, config: { interlocks: { relay: 'interlock' } } });
    for (const value of [true, false, true]) {
      await switchesAfter(0.5);
      await bench.set('interlock', value);
    }
    bench.first.interlock = true;
    await rig.powerOn();
    expect(await switchesAfter(20)).toEqual(['on 07:05:30', 'off 07:06:00', ...NEXT]);
  });

  test('a clock that is set out of it is followed', async () => {
    const { rig, switchesAfter } = await open();
    rig.host.services.time.learn(Date.parse('2027-01-04T03:00Z'));
    expect(await switchesAfter(1)).toEqual(['on 07:05:00', 'off 07:05:30']);
  });

  test.each([
    ['schedule', 600_000, ['on 07:05:00', 'off 07:10:00', ...NEXT]],
    ['command', null, ['on 07:05:00', 'off 07:20:00']],
    ['pulse', 360_000, ['on 07:05:00', 'off 07:06:00', ...NEXT]],
  ])('a run by %s of version 1.0.0 goes on with no break', async (by, length, switches) => {
    const runs = { relay: { by, since: Date.parse('2027-01-04T07:00Z'), length, stage: 'on' } };
    const former = `state: ${JSON.stringify({ runs })}, timers: { off() {} },
      start(ctx) { ctx.at('off:0', '08:10', 'Europe/Berlin'); ctx.io.write('relay', true); }`;
    const before = async (rig) => {
      await rig.install(bundleOf(former, { name: 'relay', grants: ['io:write:relay'] }));
      await rig.advance(0);
    };
    const { switchesAfter } = await open({ before });
    expect(await switchesAfter(20)).toEqual(switches);
  });
});

test('a window every half an hour fits in the heap', async () => {
  const two = (number) => String(number).padStart(2, '0');
  const spans = Array.from({ length: 48 }, (_, index) => `${two(index >> 1)}:${(index % 2) * 3}`).map(
    (start) => `${start}0-${start}5`,
  );
  const { switchesAfter } = await site('2027-01-04T07:20', spans);
  expect(await switchesAfter(20)).toEqual(['on 07:30:00', 'off 07:35:00']);
});
