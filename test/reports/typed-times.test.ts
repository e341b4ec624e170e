import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../runtime/base/units.ts';
import { Field, shipped } from '../support/field.ts';

/** A handheld with sitrep, which has booted out of range at about 01:00 with a wrong clock. */
async function offline(clockError) {
  const field = await Field.start({}, { zone: 'UTC' });
  const { world, handheld, link } = field;
  await world.install(handheld, await shipped('sitrep'));
  link.isCut = true;
  await world.pass(HOUR + 30 * MINUTE - world.now);
  handheld.clockError = clockError;
  await handheld.reboot();
  const ui = () => handheld.up.ui;
  return {
    field,
    ui,
    fill(observedAt) {
      const id = ui().begin('sitrep', 'weather');
      for (const entry of Object.entries({ severity: 'low', place: 'Mill', observedAt })) ui().enter(id, ...entry);
      return id;
    },
    async arrivals() {
      await world.pass(1000);
      link.isCut = false;
      await field.drain();
      const reports = await field.reports();
      return reports.map(({ observedAt, isTimeUnsure }) => observedAt.slice(5, 16) + (isTimeUnsure ? '?' : ''));
    },
    shown: () =>
      ui()
        .outbox()
        .toReversed()
        .map(({ answers }) => answers.find(({ label }) => label === 'Time seen').reading.slice(5)),
  };
}

test.each([
  ['20 minutes slow', -20 * MINUTE],
  ['20 minutes fast', 20 * MINUTE],
  ['three days slow', -3 * DAY],
])('with a clock that is %s, both ends have the time that was meant', async (_, clockError) => {
  const { ui, fill, arrivals, shown } = await offline(clockError);
  for (const typed of ['01:00', 'yesterday 7pm', '2029-12-20 08:00', '10 min ago']) ui().submit(fill(typed));
  const meant = ['01-01 01:00', '12-31 19:00', '12-20 08:00', '01-01 01:20'];
  expect(await arrivals()).toEqual(meant.map((time) => time.replace(' ', 'T')));
  expect(shown()).toEqual(meant);
  expect(new Date(ui().outbox()[0].submittedAt).toISOString()).toContain('01-01T01:30');
});

test('a time read off a clock that is hours slow is not moved to the coming evening', async () => {
  const { ui, fill, arrivals, shown } = await offline(-3 * HOUR);
  ui().submit(fill('22:00'));
  expect(await arrivals()).toEqual(['12-31T22:00']);
  expect(shown()).toEqual(['12-31 22:00']);
});

test('after a second boot, only a time that came from the clock is unsure, and so is its correction', async () => {
  const { field, ui, fill, arrivals } = await offline(-20 * MINUTE);
  const [dated, guessed] = ['2030-01-01 01:00', 'now'].map(fill);
  for (const id of [dated, guessed]) ui().submit(id);
  await field.world.pass(1000);
  await field.handheld.reboot();
  ui().submit(ui().correct(guessed));
  expect(await arrivals()).toEqual(['01-01T01:00', '01-01T01:10?']);
});

test('a time of day that has not come is asked again', async () => {
  const { ui, fill } = await offline(0);
  expect(() => ui().submit(fill('23:30'))).toThrow('still to come');
});

test('a time that was sent stays in the outbox, though the true clock has not reached it', async () => {
  const { ui, fill, arrivals, shown } = await offline(DAY);
  ui().submit(fill('2030-01-02 01:00'));
  await arrivals();
  expect(shown()).toEqual(['01-02 01:00']);
});
