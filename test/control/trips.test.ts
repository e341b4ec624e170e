import { expect, test } from 'vitest';
import { problemOf } from '../../device/drivers/kit/plain-data.ts';
import { bundleOf } from '../support/host-rig.ts';
import { Workbench } from '../support/workbench.ts';

const MINUTE = 60_000;

/** A pump that follows a sensor, under an agent that does not catch the sensor's errors. */
async function pumping() {
  const bench = new Workbench({ inputs: { level: {} }, outputs: { pump: {} } }, { level: 1 });
  const parts = `start(ctx) { ctx.every('tick', 1000); }, timers: { tick: (ctx) => ctx.io.write('pump', ctx.io.read('level') > 0) }`;
  const rig = await bench.host(bundleOf(parts, { grants: ['io:read:level', 'io:write:pump'] }));
  async function trip() {
    await bench.set('level', 1);
    await rig.advance(2000);
    await bench.set('level', Number.NaN);
    await rig.advance(4000);
  }
  return { bench, rig, trip, pump: () => rig.io.points().find(({ name }) => name === 'pump') };
}

test('a second trip within ten minutes raises a second alert at once', async () => {
  const { bench, trip } = await pumping();
  await trip();
  await trip();
  expect(bench.alerts).toEqual(Array(2).fill(expect.stringMatching(/^pump was forced.*keeps failing/)));
});

test('of 250 trips in a row, each is told or counted, in a few alerts, and the next one later is told at once', async () => {
  const { bench, rig, trip } = await pumping();
  for (let round = 0; round < 250; round++) await trip();
  await bench.set('level', 1);
  await rig.advance(20 * MINUTE);
  const told = bench.alerts.map((text) => Number(/happened (\d+) more/.exec(text)?.[1] ?? 1));
  expect([told.reduce((sum, count) => sum + count), told.length]).toEqual([250, 8]);
  await trip();
  expect(bench.alerts).toHaveLength(9);
});

test('trips that have been counted are told when the device shuts down', async () => {
  const { bench, rig, trip } = await pumping();
  for (let round = 0; round < 6; round++) await trip();
  await rig.do(bench.board.shutDown('the device is shutting down'));
  expect(bench.alerts.slice(4)).toEqual([
    expect.stringContaining('It keeps happening'),
    expect.stringContaining('This happened 1 more time.'),
  ]);
});

test.each([1, 0])('an output says that its writer is failing, until it is written again (from %i)', async (level) => {
  const { bench, rig, pump } = await pumping();
  await bench.set('level', level);
  await rig.advance(2000);
  await bench.set('level', Number.NaN);
  await rig.advance(350_000);
  expect(pump()).toMatchObject({ value: false, released: 'probe keeps failing: "tick" ended with io-error' });
  await bench.set('level', 0);
  await rig.advance(2000);
  expect(pump().released).toBeUndefined();
});

test('an output that is lost again after each write raises one alert, and a single hiccup none', async () => {
  const { bench, rig } = await pumping();
  bench.wires.pump.lost('a hiccup');
  await rig.advance(MINUTE);
  expect(bench.alerts).toEqual([]);
  bench.ports.pump = { write: () => void rig.clock.after(40, () => bench.wires.pump.lost('it is busy')) };
  bench.wires.pump.lost('it is busy');
  await rig.advance(MINUTE);
  expect(bench.alerts).toEqual(['pump cannot be set, and may be in any state: it is busy.']);
});

test('a port that is thrown off whenever it opens does not switch its load each time', async () => {
  const { bench, rig } = await pumping();
  await rig.advance(2000);
  bench.levels.pump = [];
  for (let round = 0; round < 30; round++) {
    bench.wires.pump.lost('another client took its place');
    await rig.advance(1100);
  }
  expect(bench.levels.pump.length).toBeLessThanOrEqual(4);
  await rig.advance(10_000);
  expect([bench.board.read('pump'), bench.alerts.length]).toEqual([true, 1]);
});

test("a driver's error gives its cause, and no password", () => {
  const error = new Error('cannot reach http://admin:hunter2@tank/level', { cause: new Error('connection refused') });
  expect(problemOf(error)).toBe('cannot reach http://admin:***@tank/level: connection refused');
});

test('a driver that throws something other than an Error is understood', async () => {
  const bench = new Workbench({ inputs: { level: {} }, outputs: { pump: {} }, calls: { dose: {} } });
  const fail = () => Promise.reject({ message: 'Timed out' });
  Object.assign(bench.ports, { level: { read: fail }, pump: { write: fail }, dose: { call: fail } });
  const rig = await bench.host();
  expect(bench.board.describe().map(({ problem }) => problem)).toEqual(['Timed out', 'Timed out', undefined]);
  await expect(rig.do(bench.board.call('dose'))).rejects.toThrow('"dose" failed: Timed out.');
});
