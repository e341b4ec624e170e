import { expect, test } from 'vitest';
import { Desk, see, visit } from '../support/console.ts';

/** Each page, with something that shows once it has loaded. */
const PAGES = {
  devices: 'pump-house',
  'devices/greenhouse': 'temperature',
  'devices/pump-house': 'status for thermostat',
  agents: 'thermostat@greenhouse',
  'agents/thermostat@greenhouse': 'celsius must be',
  'agents/thermostat@pump-house': 'stop for thermostat',
  telemetry: 'Lowest',
  trace: 'setTarget',
};

/** The ordinary words that are on two lines, and whatever makes the page scroll sideways. */
function findFlaws() {
  const flaws = [];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    if (texts.currentNode.parentElement.closest('.unseen')) continue;
    for (const { 0: word, index } of texts.currentNode.data.matchAll(/(?<![\p{L}\d])[\p{L}\d]{2,14}(?![\p{L}\d])/gu)) {
      const range = new Range();
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + word.length);
      const lines = new Set([...range.getClientRects()].filter(({ width }) => width > 0).map(({ top }) => top));
      if (lines.size > 1) flaws.push(word);
    }
  }
  for (const part of document.querySelectorAll('html, main, nav'))
    if (part.scrollWidth > part.clientWidth) flaws.push(`${part.tagName} is too wide`);
  return flaws;
}

test('at 390 px, and with text twice as large, no word of a fleet page breaks and nothing is too wide', async () => {
  const desk = await Desk.open();
  const [, away] = await Promise.all(
    ['greenhouse', 'pump-house'].map((name) => desk.simulate(name, '--profile', 'pi', '--label', 'site=headquarters')),
  );
  await desk.deployShipped('thermostat', 'all');
  await desk.deployShipped('telemetry', 'greenhouse');
  await away.kill('SIGTERM');
  await desk.call('thermostat@greenhouse', 'setTarget', { celsius: 500 });
  await desk.call('thermostat@pump-house', 'status', {}, 0);
  await desk.api.call('POST', 'nodes/pump-house/agents/thermostat/stop', { wait: 0 });
  const page = await desk.signIn({ viewport: { width: 390, height: 800 } });
  const flaws = [];
  for (const size of ['100%', '200%']) {
    await page.evaluate((size) => document.documentElement.style.setProperty('font-size', size), size);
    for (const [place, text] of Object.entries(PAGES)) {
      await visit(page, place);
      await see(page.locator('main'), text);
      for (const flaw of await page.evaluate(findFlaws)) flaws.push(`${place} at ${size}: ${flaw}`);
    }
  }
  expect(flaws).toEqual([]);
}, 120_000);
