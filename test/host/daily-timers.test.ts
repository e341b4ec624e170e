import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../runtime/base/units.ts';
import { localTime } from '../../runtime/engine/time-zones.ts';
import { nextDaily, parseDaily } from '../../runtime/host/daily.ts';
import { bundleOf, HostRig } from '../support/host-rig.ts';

const MONDAY = Date.UTC(2030, 0, 7);
const DUE = MONDAY + 6.5 * HOUR;
const ALARM = bundleOf(`state: { runs: [] }, start: (ctx) => ctx.at('ring', '06:30', 'UTC'),
  timers: { ring(ctx) { const { weekday, time } = ctx.localTime('UTC'); ctx.state.runs.push(weekday + ' ' + time) } }`);

/** A device whose own clock says `now`, and which is told that too unless it `guesses`. */
async function deviceAt(now, { guesses = false } = {}) {
  const rig = await HostRig.with([], { now, trustsOwnClock: false });
  if (!guesses) rig.time.learn(now);
  await rig.install(ALARM);
  return rig;
}

async function runsBy(rig, moment) {
  await rig.advance(moment - rig.time.now());
  return (await rig.state()).runs;
}

test.each(['Europe/Berlin', 'America/Santiago', 'America/Nuuk', 'Australia/Lord_Howe', 'Africa/Casablanca'])(
  'in %s, each time of day comes once on each day of a year, and late only if the clocks skip it',
  (zone) => {
    for (const timeOfDay of ['00:00', '02:15', '23:30']) {
      const daily = parseDaily(timeOfDay, zone);
      const moments = [nextDaily(daily, Date.UTC(2027, 0))];
      while (moments.length < 366) moments.push(nextDaily(daily, moments.at(-1)));
      const hoursBetween = moments.slice(1).map((moment, index) => (moment - moments[index]) / HOUR);
      expect(hoursBetween.filter((hours) => hours < 23 || hours > 25)).toEqual([]);
      const others = moments.filter((moment) => localTime(zone, moment).time !== `${timeOfDay}:00`);
      expect(others.length).toBeLessThan(2);
      for (const moment of others)
        expect(localTime(zone, moment).offset).toBeGreaterThan(localTime(zone, moment - 2 * HOUR).offset);
    }
  },
);

test.each([false, true])('a small step back does not run a day twice (from a guess: %s)', async (guesses) => {
  const rig = await deviceAt(DUE - MINUTE, { guesses });
  await rig.advance(2 * MINUTE);
  rig.time.learn(DUE - MINUTE);
  expect(await runsBy(rig, DUE + DAY + HOUR)).toEqual(['mon 06:30:00', 'tue 06:30:00']);
});

test.each([false, true])('a small step forward over the time runs it late (from a guess: %s)', async (guesses) => {
  const rig = await deviceAt(DUE - MINUTE, { guesses });
  rig.time.learn(DUE + MINUTE);
  expect(await runsBy(rig, DUE + DAY + HOUR)).toEqual(['mon 06:31:00', 'tue 06:30:00']);
});

test.each([20 * HOUR, 40 * HOUR, 400 * DAY])('a clock that was %i ms ahead costs no day', async (error) => {
  const rig = await deviceAt(DUE - HOUR + error);
  rig.time.learn(DUE - HOUR);
  expect(await runsBy(rig, DUE + DAY + HOUR)).toEqual(['mon 06:30:00', 'tue 06:30:00']);
});

test('nor does one that was put right while the node was off', async () => {
  const rig = await HostRig.with(ALARM, { now: DUE + 19 * HOUR });
  await rig.powerOn(DUE - HOUR);
  expect(await runsBy(rig, DUE + DAY + HOUR)).toEqual(['mon 06:30:00', 'tue 06:30:00']);
});

test('a step forward of days runs it once', async () => {
  const rig = await deviceAt(DUE - HOUR);
  rig.time.learn(DUE + 3 * DAY + HOUR);
  expect(await runsBy(rig, DUE + 4 * DAY + HOUR)).toEqual(['thu 07:30:00', 'fri 06:30:00']);
});

test.each([-2 * MINUTE, 2 * MINUTE, DAY])('a delay keeps its length over a step of %i ms', async (step) => {
  const rig = await deviceAt(MONDAY);
  const timers = 'timers: { ring(ctx, { late }) { ctx.state = { late } } }';
  await rig.install(bundleOf(`start: (ctx) => ctx.after('ring', ${5 * MINUTE}), ${timers}`, { name: 'egg' }));
  await rig.advance(MINUTE);
  rig.time.learn(MONDAY + MINUTE + step);
  await rig.advance(4 * MINUTE - 1);
  expect(await rig.state('egg')).toEqual({});
  await rig.advance(1);
  expect(await rig.state('egg')).toEqual({ late: 0 });
});
