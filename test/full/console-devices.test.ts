import { expect, test } from 'vitest';
import { ApiClient } from '../../cli/api/client.ts';
import { ConsoleSite, card, follow, loseNextAnswer, press, see, visit } from '../support/console.ts';

async function siteWithOfflineProbe() {
  const site = await ConsoleSite.open();
  const pi = await site.simulate('pi', '--profile', 'pi', '--label', 'site=north');
  await site.deploy('pi', undefined, { probation: 0 });
  await pi.kill('SIGTERM');
  await expect.poll(async () => (await site.statusOf('pi')).state).toBe('offline');
  return site;
}

test('a queue shows a waiting deployment and every message, and one that is cancelled never runs', async () => {
  const site = await siteWithOfflineProbe();
  const page = await site.signIn();
  const queue = card(page, 'Queue');
  await visit(page, 'devices/pi');
  await see(queue, 'Nothing is waiting');
  await site.deployShipped('thermostat', 'pi', '--no-wait');
  await see(queue, 'will install thermostat');

  const numbers = Array.from({ length: 115 }, (_, number) => number);
  for (const number of numbers) await site.call('probe@pi', 'note', { number }, 0);
  await site.call('node@pi', 'io', {}, 0);
  await follow(page, 'Devices');
  await see(page, '115 messages waiting');
  await visit(page, 'devices/pi');
  await see(queue, '1 deployment, 115 messages');
  await press(queue, 'Later');
  await expect.poll(() => queue.locator('tbody tr').count()).toBe(15);
  const row = queue.locator('tbody tr').nth(2);
  await press(row, 'Cancel');
  await press(page.getByRole('dialog'), 'Go back');
  await row.getByRole('button').dblclick();
  await press(page.getByRole('dialog'), 'Cancel it');
  await see(queue, '114 messages');

  await site.simulate('pi', '--profile', 'pi');
  await see(queue, 'Nothing is waiting');
  expect(await site.call('probe@pi', 'get')).toEqual(numbers.filter((number) => number !== 102));
});

test('an agent on an offline device is not green, and its waiting Stop outlasts a reload', async () => {
  const site = await siteWithOfflineProbe();
  const page = await site.signIn();
  await follow(page, 'Agents');
  await see(page, 'device offline');
  expect(await page.locator('.badge.good').count()).toBe(0);
  await follow(page, 'probe@pi');
  await loseNextAnswer(page);
  await press(page, 'Stop');
  await see(page, 'stop is waiting');
  await page.reload();
  await see(page, 'stop for probe');
  await page.getByText('No answer came').waitFor({ state: 'detached' });
  await site.simulate('pi', '--profile', 'pi');
  await see(page, /^stopped$/);
  await page.getByText('stop is waiting').waitFor({ state: 'detached' });
});

test('an agent that fails every tick is shown as failing, and a last contact that a crash hid as unknown', async () => {
  const site = await ConsoleSite.open();
  const pi = await site.simulate('pi', '--profile', 'pi');
  const failer = `start(ctx) { ctx.every('tick', 100); }, timers: { tick() { throw new Error('no sensor'); } }`;
  await site.deploy('pi', site.sign(failer), { probation: 0 });
  const page = await site.signIn();
  await follow(page, 'Agents');
  await see(page.locator('.badge.bad'), 'failing');
  expect(await page.locator('.badge.good').count()).toBe(0);
  await follow(page, 'Devices');
  await see(page, 'In trouble: probe');

  await site.process.kill();
  await pi.kill();
  await site.startGateway();
  await see(page, 'unknown, after');
});

test.each([
  [['read'], []],
  [
    ['read', 'send'],
    ['Call', 'Cancel note for probe'],
  ],
  [
    ['read', 'deploy'],
    ['Cancel stop for probe', 'Start', 'Stop'],
  ],
])('a limited token that allows %j is offered only %j', async (actions, expected) => {
  const site = await siteWithOfflineProbe();
  await site.call('probe@pi', 'note', { number: 1 }, 0);
  await site.api.call('POST', 'nodes/pi/agents/probe/stop', { wait: 0 });
  const { token } = await site.api.call('POST', 'tokens', { name: 'north', actions, labels: ['site=north'] });
  const page = await site.signIn({}, new ApiClient({ gateway: site.addresses.url, token }));
  const offered = new Set();
  for (const [place, text] of [
    ['devices/pi', 'note for probe'],
    ['agents/probe@pi', 'pi is not online'],
  ]) {
    await visit(page, place);
    await see(page, text);
    const names = await page
      .locator('main button')
      .evaluateAll((buttons) =>
        buttons.map((button) => `${button.textContent} ${button.closest('tr')?.cells[0].textContent ?? ''}`.trim()),
      );
    for (const name of names) offered.add(name);
  }
  expect([...offered].sort()).toEqual(expected);
});
