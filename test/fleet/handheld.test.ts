import fc from 'fast-check';
import { expect, test } from 'vitest';
import { widthOf } from '../../device/screen/cells.ts';
import { Handheld } from '../../device/screen/handheld.ts';
import { KEY_NAMES } from '../../device/screen/page.ts';
import { FIELDS, fieldTeam, formApp } from '../support/field-team.ts';

async function handheld(bundle) {
  const team = await fieldTeam(bundle);
  const screen = new Handheld(team.ui());
  const text = () =>
    screen
      .frame()
      .lines.map((line) => line.text.trimEnd())
      .join('\n');
  const press = (...keys) => {
    for (const key of keys) screen.press(KEY_NAMES.includes(key) ? { name: key } : { name: 'text', text: key });
    return text();
  };
  return { ...team, screen, text, press };
}

test('a form that its agent refuses comes back on the screen with the reason', async () => {
  const { world, press, text } = await handheld();
  expect(press('1', '1', 'Atlantis', 'escape', 'enter')).toContain('Waiting for its app');
  await world.pass(1000);
  expect(text()).toMatch(/! Not accepted: No such place\.[\s\S]*Place: Atlantis/);
  expect(press('escape')).toContain('1 NOT ACCEPTED');
});

test('what a new version has no place for is shown before the form can go', async () => {
  const { world, palm, press, text, taken } = await handheld();
  press('1', '1', 'Mill', 'enter', '3,5');
  await world.install(palm, formApp('2.0.0', { place: FIELDS.place }));
  expect(text()).toContain('Answers that no longer fit');
  expect(press('1')).toMatch(/will not be sent:\nDepth: 3,5 m/);
  expect(press('enter', 'enter')).toContain('Depth: 3,5 m');
  press('enter', '2', '1');
  await world.pass(1000);
  expect(await taken()).toEqual([{ form: 'flood', values: { place: 'Mill' } }]);
});

test('the caret moves by whole characters, and follows a word to the next line', async () => {
  const { screen, press } = await handheld();
  expect(press('1', '1', 'e\u0301橋👍🏽x', 'left', 'backspace')).toContain('> e\u0301橋x');
  expect(screen.frame().cursor).toEqual({ row: 2, column: 5 });
  expect(press('home', 'delete', 'end', ' north of the old railway bridge')).toContain('railway\n  bridge');
  expect(screen.frame().cursor).toEqual({ row: 3, column: 8 });
});

test('a notice that arrives does not move the selection', async () => {
  const { press, tell } = await handheld();
  await tell({ text: 'First' });
  press('4');
  await tell({ text: 'Second' });
  expect(press('enter')).toMatch(/^Notice to everyone\n2030-01-01 00:00\nFirst/);
});

test('whatever is pressed and whatever text comes, the screen is 32 by 12 cells of plain text', async () => {
  const nasty = '\u0301\x1b[2J\x9b\u202eשלום\n橋👨‍👩‍👧';
  const fields = {
    ...FIELDS,
    long: { type: 'choice', label: nasty.repeat(3), hint: nasty.repeat(8), choices: [nasty] },
  };
  const { world, ui, tell } = await handheld(formApp('1.0.0', fields));
  await tell({ text: nasty.repeat(40) });
  const typed = fc.oneof(fc.constantFrom(...'1112345 ', nasty), fc.string({ unit: 'binary', maxLength: 40 }));
  const key = fc.oneof(
    fc.constantFrom('enter', ...KEY_NAMES).map((name) => ({ name })),
    fc.constant({ name: 'enter' }),
    typed.map((text) => ({ name: 'text', text })),
  );
  const property = fc.asyncProperty(fc.array(key, { minLength: 40, maxLength: 40 }), async (keys) => {
    const screen = new Handheld(ui());
    for (const pressed of keys) {
      screen.press(pressed);
      const { lines, cursor = { row: 0, column: 0 } } = screen.frame();
      expect(lines.map(({ text }) => widthOf(text))).toEqual(Array(12).fill(32));
      expect(lines.filter(({ text }) => /[\p{Cc}\p{Bidi_Control}]|^\p{M}/u.test(text))).toEqual([]);
      expect([cursor.row < 11, cursor.column < 32]).toEqual([true, true]);
    }
    await world.pass(100);
  });
  await fc.assert(property, { seed: 6, numRuns: 60 });
});

test('a handheld that has been removed does not say that its form goes by itself', async () => {
  const { world, ui, press, text } = await handheld();
  world.gateway.up.fleet.remove('palm');
  await world.until(() => ui().device().turnedAway === 'removed');
  expect(text()).toContain('TURNED AWAY');
  press('1', '1', 'Mill', 'escape', 'enter');
  await world.pass(1000);
  expect(text()).toMatch(/turns\sthis\sdevice\saway/);
});
