import { expect, test } from 'vitest';
import { ConsoleSite, press, see, visit } from '../support/console.ts';
import { findFlaws } from '../support/layout.ts';

/** Each page, with something that shows once it has loaded. */
const PAGES = {
  devices: 'pump-house',
  'devices/greenhouse': 'temperature',
  'devices/pump-house': 'status for thermostat',
  agents: 'thermostat@greenhouse',
  'agents/thermostat@greenhouse': 'celsius must be',
  'agents/thermostat@pump-house': 'stop for thermostat',
  'agents/scout@greenhouse': 'arrived',
  'telemetry/pump-house': 'No telemetry yet',
  telemetry: 'Lowest',
  trace: 'setTarget',
};

test('at 390 px, and with text twice as large, no word of a fleet page breaks and nothing is too wide', async () => {
  const site = await ConsoleSite.open();
  const [, away] = await Promise.all(
    ['greenhouse', 'pump-house'].map((name) => site.simulate(name, '--profile', 'pi', '--label', 'site=headquarters')),
  );
  await site.deployShipped('thermostat', 'all');
  await site.deployShipped('telemetry', 'greenhouse');
  await site.say('label', 'all', 'visitors=all');
  await site.deploy('greenhouse', site.sign('', { name: 'scout', grants: ['move'] }));
  for (const to of ['pump-house', 'greenhouse']) await site.say('agent', 'move', 'scout@greenhouse', to);
  await away.kill('SIGTERM');
  await site.call('thermostat@greenhouse', 'setTarget', { celsius: 500 });
  await site.call('thermostat@pump-house', 'status', {}, 0);
  await site.api.call('POST', 'nodes/pump-house/agents/thermostat/stop', { wait: 0 });
  const page = await site.signIn({ viewport: { width: 390, height: 800 } });
  const flaws = [];
  for (const size of ['100%', '200%']) {
    await page.evaluate((size) => document.documentElement.style.setProperty('font-size', size), size);
    for (const [place, text] of Object.entries(PAGES)) {
      await visit(page, place);
      await see(page.locator('main'), text);
      for (const flaw of await page.evaluate(findFlaws)) flaws.push(`${place} at ${size}: ${flaw}`);
    }
  }
  await site.process.kill();
  await see(page, 'What is shown is old');
  flaws.push(...(await page.evaluate(findFlaws)));
  await press(page, 'Sign out');
  await see(page, 'has forgotten');
  flaws.push(...(await page.evaluate(findFlaws)));
  expect(flaws).toEqual([]);
}, 120_000);
