import { expect, test } from 'vitest';
import { ConsoleSite, card, follow, press, see, visit } from '../support/console.ts';

async function siteWithThermostat() {
  const site = await ConsoleSite.open();
  const pi = await site.simulate('pi', '--profile', 'pi');
  await site.deployShipped('thermostat', 'pi');
  return { site, pi, page: await site.signIn() };
}

async function callAction(page, action, args) {
  await page.locator('select[name=action]').selectOption(action);
  await page.getByLabel('Arguments').fill(args);
  await press(page, 'Call');
}

test("an agent's actions can be called, and its memory, state, log and outputs follow", async () => {
  const { page } = await siteWithThermostat();
  await follow(page, 'Agents');
  await follow(page, 'thermostat@pi');
  await see(card(page, 'Memory'), 'of 128 KiB');
  await callAction(page, 'setTarget', '{ celsius: 25 }');
  await see(card(page, 'Actions').getByRole('alert'), 'The arguments');
  await callAction(page, 'setTarget', '{ "celsius": 500 }');
  await see(card(page, 'Actions').getByRole('alert'), 'celsius must be a number');
  await see(card(page, 'Log'), 'celsius must be a number');
  await callAction(page, 'setTarget', '{ "celsius": 30 }');
  await see(card(page, 'Actions').getByRole('status'), '"heating": true');
  await see(card(page, 'State'), '"target": 30');

  const heater = () => page.locator('.readings > div', { hasText: 'heater' }).locator('dd').innerText();
  await follow(page, 'on pi');
  await expect.poll(heater).toMatch(/^on\b/);
  await follow(page, 'thermostat@pi');
  await press(page, 'Stop');
  await see(page, 'stopped');
  await follow(page, 'on pi');
  await expect.poll(heater).toMatch(/^off\b/);
});

test('a command for an offline device is queued with a deadline, which the trace shows', async () => {
  const { pi, page } = await siteWithThermostat();
  await pi.kill('SIGTERM');
  await visit(page, 'agents/thermostat@pi');
  await see(page, 'pi is not online');
  await page.locator('input[name=action]').fill('status');
  await press(page, 'Call');
  await follow(page, 'on pi');
  await see(card(page, 'Link'), 'offline');
  await see(card(page, 'Queue'), 'status for thermostat');
  await follow(page, 'Messages');
  await page.getByText('"action":"status"').click();
  const { replyBy } = JSON.parse(await page.locator('.trace pre').innerText());
  expect(Date.parse(replyBy) - Date.now()).toBeLessThanOrEqual(30_000);
});

test("a deployment's progress is live, and it can be paused and resumed", async () => {
  const site = await ConsoleSite.open();
  const token = await site.token('late');
  const page = await site.signIn();
  await site.deployShipped('thermostat', 'late', '--no-wait');
  await follow(page, 'Deploys');
  await see(page, '1 offline');
  await follow(page, /^thermostat \d/);
  await press(page, 'Pause');
  await see(page, 'paused');
  await press(page, 'Resume');
  await site.simulate('late', '--profile', 'pi', '--join', token);
  await see(card(page, 'Progress'), /1 (done|on probation)/);
});

test('telemetry is charted and exported', async () => {
  const { site, page } = await siteWithThermostat();
  await site.deployShipped('telemetry', 'pi');
  await follow(page, 'Charts');
  const chart = card(page, 'temperature on pi');
  await chart.getByRole('img', { name: /^From \d/ }).waitFor();
  const { text } = await site.savedBy(page, () => press(chart, 'Export CSV'));
  expect(text).toMatch(/\n[^,]+Z,pi,temperature,\d/);
});
