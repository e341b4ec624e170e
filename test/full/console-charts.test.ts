import { expect, test } from 'vitest';
import { ConsoleSite, card, follow, press, see } from '../support/console.ts';

const MINUTE = 60_000;
const SENDER = `actions: { send(ctx, { series, about }) {
  ctx.send({ performative: 'inform', receivers: ['ops@gateway'], ontology: 'midge-telemetry', params: { about }, content: { series } });
} }`;

/** Notes each text that is drawn on a canvas, and how far from the canvas's left edge it begins. */
function noteLabels() {
  const { fillText } = CanvasRenderingContext2D.prototype;
  globalThis.labels = {};
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
    if (this.textAlign === 'right') labels[text] = x - this.measureText(text).width;
    fillText.call(this, text, x, y);
  };
}

test('a chart shows every digit, its unit and its gaps, and the export keeps to the search', async () => {
  const site = await ConsoleSite.open();
  await site.deploy('gateway', site.sign(SENDER, { grants: ['send:ops@gateway'] }));
  const over = (first, last) => [Date.now() - 90 * MINUTE, first, 89 * MINUTE, last];
  const holds = 120 * MINUTE;
  await site.call('probe@gateway', 'send', {
    series: {
      dose: over(0.000225, 0.000275),
      lat: over(38.7223951, 38.7223956),
      air: over(101_380_000, 101_390_000),
      cut: over(20, 21),
    },
    about: { dose: { holds, unit: 'Sv' }, lat: { holds }, air: { holds, unit: 'mPa' } },
  });
  const page = await site.signIn();
  await page.evaluate(noteLabels);
  await follow(page, 'Charts');
  for (const name of [
    'From 0.000225 Sv to 0.000275 Sv',
    'From 38.7223951 to 38.7223956',
    'From 101380000 mPa to 101390000 mPa',
  ])
    await page.getByRole('img', { name }).waitFor();
  await see(card(page, 'lat on gateway'), /^38\.7223956$/);
  await see(card(page, 'cut on gateway'), 'No samples from');
  await see(card(page, 'cut on gateway'), 'Before this span it was 20');
  const labels = await page.evaluate(() => labels);
  expect(Object.keys(labels)).toEqual(expect.arrayContaining(['0.00024 Sv', '38.7223954', '101380000 mPa']));
  expect(Math.min(...Object.values(labels))).toBeGreaterThanOrEqual(0);

  await page.getByLabel('Search inputs').fill('dose');
  const { text } = await site.savedBy(page, () => press(page, 'Export these'));
  expect(text.match(/gateway,\w+/g)).toEqual(['gateway,dose']);
});
