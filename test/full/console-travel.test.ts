import { expect, test } from 'vitest';
import { ConsoleSite, follow, press, see } from '../support/console.ts';

test("a mobile agent's home URL opens its page, which shows its route and can recall and stop it", async () => {
  const site = await ConsoleSite.open();
  await Promise.all(['pi-1', 'pi-2', 'pi-3'].map((name) => site.simulate(name, '--profile', 'pi')));
  await site.say('label', 'all', 'visitors=all');
  await site.deploy('pi-1', site.sign('state: { cargo: "tents" }', { name: 'scout', grants: ['move'] }));
  for (const to of ['pi-3', 'pi-2']) await site.say('agent', 'move', 'scout@pi-1', to);
  const page = await site.signIn();
  const card = (name) => page.getByRole('region', { name });
  const stops = () => card('Route').getByRole('listitem').allInnerTexts();
  await follow(page, 'Agents');
  await see(card('Agents that have moved'), 'visiting');
  await page.goto(`${site.addresses.url}/v1/agents/scout@pi-1`);
  await see(card('State'), 'tents');
  await expect.poll(stops).toEqual(['pi-1', 'pi-3', 'pi-2']);
  await press(page, 'Recall');
  await expect.poll(stops, { timeout: 10_000 }).toEqual(['pi-1', 'pi-3', 'pi-2', 'pi-1']);
  await press(page, 'Stop');
  await see(page, 'stopped');
});
