import { expect, test } from 'vitest';
import { lineOf } from '../../gateway/features/telemetry/line.ts';
import { formatNumber } from '../../runtime/base/format-number.ts';
import { FakeDrivers } from '../../runtime/features/io/fake-drivers.ts';
import { Field, shipped } from '../support/field.ts';
import { HOUR } from '../support/host-rig.ts';
import { PacketLink } from '../support/links.ts';
import { DAY, START } from '../support/world.ts';

const MINUTE = 60_000;
const iso = (time) => new Date(time).toISOString();

const chartOf = (field, since, until) =>
  field.api('GET /v1/telemetry/:device/:name/chart', {
    device: 'handheld',
    name: 'level',
    since: iso(since),
    until: iso(until),
  });

/** What is drawn at a moment. A line needs a value at both of its ends. */
function drawnAt(chart, time) {
  const { vertices } = lineOf(chart);
  const index = vertices.findLastIndex((vertex) => vertex.time <= time);
  return typeof vertices[index + 1]?.value === 'number' ? (vertices[index]?.value ?? null) : null;
}

async function holding(level, about) {
  const field = await Field.start({}, {}, PacketLink);
  const message = { performative: 'inform', receivers: ['ops@gateway'], ontology: 'midge-telemetry' };
  const params = about && { about: { level: about } };
  await field.handheld.call('observer@handheld', 'send', { ...message, params, content: { series: { level } } });
  await field.drain();
  return field;
}

test('a power cut that is shorter than the heartbeat is a gap, and a quiet hour is not', async () => {
  const drivers = new FakeDrivers({ level: 5 });
  drivers.describe = () => [{ name: 'level', kind: 'input', driver: 'fake', simulated: true, unit: 'cm' }];
  const field = await Field.start({}, { drivers }, PacketLink);
  const { world, handheld } = field;
  await world.install(handheld, await shipped('telemetry'));
  await world.pass(HOUR + 2 * MINUTE);
  handheld.crash();
  const cut = world.clock.wall();
  await world.pass(3 * MINUTE);
  handheld.clockError = -START;
  await handheld.reboot();
  await world.pass(11 * MINUTE);
  await field.gateway.reboot();

  const chart = await chartOf(field, START, world.clock.wall());
  expect(chart.gaps).toHaveLength(1);
  expect([-30, 1, 5].map((minutes) => drawnAt(chart, cut + minutes * MINUTE))).toEqual([5, null, 5]);
  expect((await field.api('GET /v1/telemetry')).series).toMatchObject([{ unit: 'cm', isTimeUnsure: false }]);
});

test('a silence is a gap, also from a sender that says nothing of itself, and also while it lasts', async () => {
  const first = START - 3 * HOUR;
  const chart = await chartOf(await holding([first, 1, 10 * MINUTE, 1, HOUR, 2, MINUTE, 2]), first, START);
  expect(chart.gaps).toEqual([
    { since: iso(first + 10 * MINUTE), until: iso(first + 70 * MINUTE) },
    { since: iso(first + 71 * MINUTE), until: iso(START) },
  ]);
  expect([5, 30, 70.5, 100].map((minutes) => drawnAt(chart, first + minutes * MINUTE))).toEqual([1, null, 2, null]);
  expect(lineOf(chart).vertices.filter(({ presumed }) => presumed !== null)).toEqual([]);
});

test('the value from before the span holds into it, however long ago it came', async () => {
  const field = await holding([START - 9 * DAY, 3, DAY, 7, 8 * DAY - MINUTE, 8], { holds: 10 * DAY });
  const chart = await chartOf(field, START - HOUR, START);
  expect([chart.before, chart.gaps]).toMatchObject([{ at: iso(START - 8 * DAY), value: 7 }, []]);
  expect(drawnAt(chart, START - HOUR)).toBe(7);
  expect(lineOf(chart).vertices.at(-1)).toMatchObject({ time: START, value: null, presumed: 8 });
  expect((await chartOf(field, START - 10 * DAY, START)).before).toBeNull();
});

test('a value holds up to the moment that its sensor fails', async () => {
  const chart = await chartOf(await holding([START - HOUR, 1, 5 * MINUTE, null, MINUTE, 2]), START - HOUR, START);
  expect([4, 5.5].map((minutes) => drawnAt(chart, START - HOUR + minutes * MINUTE))).toEqual([1, null]);
});

test('a bad description stores nothing, and goes to the inbox', async () => {
  const field = await holding([START, 1], { holds: 'long' });
  expect([(await field.api('GET /v1/telemetry')).series, (await field.gateway.inbox()).length]).toEqual([[], 1]);
});

test('a reading keeps its digits', () => {
  const readings = [0.000225, 38.7223956, 101_380_000, 0.1 + 0.2, 2 ** 53 - 1];
  expect(readings.map(formatNumber)).toEqual(['0.000225', '38.7223956', '101380000', '0.3', '9007199254740991']);
});
