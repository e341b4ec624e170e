import { expect, test } from 'vitest';
import { makeConsoleLink } from '../../cli/api/console-link.ts';
import { ConsoleSite, card, follow, holdNextAnswer, loseNextAnswer, press, see, visit } from '../support/console.ts';

const UNKNOWN = 'it is not known whether this was done';
const stored = (page) =>
  page.evaluate(() => JSON.stringify([{ ...localStorage }, { ...sessionStorage }, location.href]));

async function siteWithProbe() {
  const site = await ConsoleSite.open();
  await site.deploy('gateway');
  const page = await site.signIn();
  await visit(page, 'agents/probe@gateway');
  await page.locator('select[name=action]').selectOption('note');
  await page.getByLabel('Arguments').fill('{ "number": 4711 }');
  return { site, page, notes: () => site.call('probe@gateway', 'get') };
}

test('an action that was typed for an offline relay is the one that is called when it is back', async () => {
  const site = await ConsoleSite.open();
  const pi = await site.simulate('pi', '--profile', 'pi');
  await site.deployShipped('relay', 'pi');
  await pi.kill('SIGTERM');
  const page = await site.signIn();
  await visit(page, 'agents/relay@pi');
  await see(page, 'pi is not online');
  await page.locator('[name=action]').pressSequentially('of');
  await site.simulate('pi', '--profile', 'pi');
  await card(page, 'Memory').waitFor();
  await page.keyboard.type('f');
  expect(await page.locator('[name=action]').inputValue()).toBe('off');

  await page.reload();
  expect(await page.locator('select[name=action]').inputValue()).toBe('off');
  await press(page, 'Call');
  await see(card(page, 'Actions').getByRole('status'), '"relay"');
  const calls = await site.api.get('trace', { text: 'request relay@pi' });
  expect(calls.map(({ message }) => message.content.action)).toEqual(['off']);
});

test('a call whose answer is lost says so, also after a reload, and runs once however often it is tried', async () => {
  const { site, page, notes } = await siteWithProbe();
  await loseNextAnswer(page);
  await press(page, 'Call');
  await see(card(page, 'Actions'), UNKNOWN);
  expect(await notes()).toEqual([4711]);

  await site.process.kill();
  await site.startGateway();
  await page.reload();
  await see(card(page, 'Actions'), UNKNOWN);
  await press(page, 'Call');
  await see(card(page, 'Actions').getByRole('status'), '1');
  expect([await notes(), await page.getByText(UNKNOWN).count()]).toEqual([[4711], 0]);

  await press(page, 'Call');
  await see(card(page, 'Actions').getByRole('status'), '2');
});

test('in an outage a page keeps what it had and marks it as old, and its errors go when that is over', async () => {
  const { site, page, notes } = await siteWithProbe();
  await follow(page, 'Agents');
  await follow(page, 'probe@gateway');
  await card(page, 'Memory').waitFor();
  await site.process.kill();
  await see(page, 'What is shown is old');
  await page.getByRole('navigation').getByText('Agents').click();
  await follow(page, 'probe@gateway');
  await card(page, 'Memory').waitFor();
  await press(page, 'Call');
  await see(card(page, 'Actions'), 'The gateway cannot be reached');

  await site.startGateway();
  await expect.poll(() => page.locator('.problem, .cut-off').count()).toBe(0);
  expect([await notes(), await page.getByLabel('Arguments').inputValue()]).toEqual([[], '{ "number": 4711 }']);
});

test('signing out in an outage leaves nothing in any tab, and ends the session once the gateway is back', async () => {
  const { site, page } = await siteWithProbe();
  const other = await page.context().newPage();
  await other.goto(new URL('#/agents/probe@gateway', page.url()).href);
  await other.getByLabel('Arguments').fill('4711, in another tab');
  await page.bringToFront();
  await follow(page, 'Devices');
  await page.getByLabel('Search devices').fill('4711');
  const secret = await page.evaluate(() => localStorage.getItem('midge-console-session'));
  await site.process.kill();

  await press(page, 'Sign out');
  await see(page, 'this browser has forgotten the session');
  await see(other, 'Sign in to Midge');
  for (const tab of [page, other]) await expect.poll(() => stored(tab)).not.toMatch(new RegExp(`4711|${secret}`));

  await site.startGateway();
  const headers = { authorization: `Bearer ${secret}` };
  await expect.poll(async () => (await fetch(`${site.addresses.url}/v1/devices`, { headers })).status).toBe(401);
  await page.goto(await makeConsoleLink(site.api));
  await follow(page, 'Agents');
  await follow(page, 'probe@gateway');
  expect(await page.getByLabel('Arguments').inputValue()).toBe('');
});

test('an open log has the first lines after a reboot, and no error', async () => {
  const site = await ConsoleSite.open();
  const pi = await site.simulate('pi', '--profile', 'pi');
  const talker = `start(ctx, { reason }) { for (const letter of reason === 'boot' ? 'abcdefghijkl' : 'xy') console.log(letter); }`;
  await site.deploy('pi', site.sign(talker), { probation: 0 });
  const page = await site.signIn();
  await visit(page, 'agents/probe@pi');
  const letters = async () => (await page.locator('.log .info .said').allInnerTexts()).join('');
  await expect.poll(letters).toBe('xy');
  await pi.kill();
  await site.simulate('pi', '--profile', 'pi');
  await expect.poll(letters).toBe('xyabcdefghijkl');
  await see(card(page, 'Log'), 'The node has restarted');
  await expect.poll(() => page.locator('.problem').count()).toBe(0);
});

test('a Stop whose answer was lost is not in doubt once the agent is seen stopped, nor does it swallow the next', async () => {
  const { page } = await siteWithProbe();
  await loseNextAnswer(page);
  for (const [order, phase] of [
    ['Stop', 'stopped'],
    ['Start', 'started'],
    ['Stop', 'stopped'],
  ]) {
    await press(page, order);
    await see(page.locator('.badge'), phase);
    await page.locator('[aria-busy=true], .problem').first().waitFor({ state: 'detached' });
  }
  await see(card(page, 'Memory'), 'It uses none while it is stopped');
});

test('an answer that comes while its page is closed is there when that is opened again', async () => {
  const { page } = await siteWithProbe();
  const passAnswer = await holdNextAnswer(page);
  await press(page, 'Call');
  await follow(page, 'Devices');
  await see(page, 'No devices yet');
  await passAnswer();
  await page.goBack();
  await see(card(page, 'Actions'), 'Called note');
  await see(card(page, 'Actions').getByRole('status'), '1');
});

test('a call that fails while its page is closed says so when that is opened again', async () => {
  const site = await ConsoleSite.open();
  const pi = await site.simulate('far', '--profile', 'pi');
  await site.deploy('far', undefined, { probation: 0 });
  await pi.kill('SIGTERM');
  const page = await site.signIn();
  await visit(page, 'agents/probe@far');
  await see(page, 'far is not online');
  await page.locator('[name=action]').fill('absent');
  await press(page, 'Call');
  await follow(page, 'on far');
  await see(card(page, 'Queue'), 'absent for probe');
  await page.goBack();
  await see(page, 'Waiting for the answer');
  await follow(page, 'on far');
  await site.simulate('far', '--profile', 'pi');
  await see(card(page, 'Queue'), 'Nothing is waiting');
  await page.goBack();
  await see(card(page, 'Actions').getByRole('alert'), 'absent');
});
