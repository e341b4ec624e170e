import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ApiClient } from '../../cli/api/client.ts';
import { launch, MIDGE } from '../support/command.ts';
import { ConsoleSite, FLOOD, follow, press, see, visit } from '../support/console.ts';
import { program } from '../support/programs.ts';

test('the address that a gateway prints in a terminal signs in once, and the token goes nowhere', async () => {
  const site = new ConsoleSite();
  const command = `exec '${process.execPath}' '${MIDGE}' gateway --trust key.pub --port 0 --mqtt-port 0`;
  const terminal = launch(program('script', 'bsdutils'), ['-qfc', command, '/dev/null'], site.options);
  const [, link, url] = await terminal.printed(/Console ((\S+)\/#code=\w+)\s/);
  site.addresses = { url };
  const page = await site.browse();
  await page.goto(link);
  await see(page, 'No reports yet');
  await page.reload();
  await see(page, 'No reports yet');
  expect(page.url()).toBe(`${url}/`);

  const token = readFileSync(site.path('.midge/gateway/api-token'), 'utf8').trim();
  const sent = await Promise.all(site.requests.map((request) => [request.url(), request.headers()]));
  const stored = await page.evaluate(() => [{ ...localStorage }, { ...sessionStorage }, document.cookie]);
  expect(JSON.stringify([sent, stored, terminal.output])).not.toContain(token);
  expect(sent.filter(([, { referer }]) => referer)).toEqual([]);

  await press(page, 'Sign out');
  await see(page, 'Sign in to Midge');
  await page.goto(link);
  await see(page, 'That address has been used');
  await page.getByLabel('API token').fill('wrong');
  await press(page, 'Sign in');
  await see(page, 'That token is wrong');
  await page.getByLabel('API token').fill(` ${token} `);
  await press(page, 'Sign in');
  await see(page, 'No reports yet');
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain(token);
});

test('a limited token sees its own devices, is offered no change, and is shut out when it is revoked', async () => {
  const site = await ConsoleSite.open();
  await Promise.all(
    ['north', 'south'].map((region) => site.simulate(region, '--label', `site=${region}`, '--baud', '1000000')),
  );
  await site.deployShipped('sitrep', 'all');
  for (const region of ['north', 'south']) await site.fileOn(region, { ...FLOOD, place: `Seen in the ${region}` });
  await expect.poll(async () => (await site.api.get('reports/counts')).total).toBe(2);
  const { token } = await site.api.call('POST', 'tokens', { name: 'wall', actions: ['read'], labels: ['site=north'] });
  const page = await site.signIn({}, new ApiClient({ gateway: site.addresses.url, token }));

  await follow(page, 'Seen in the north');
  await see(page, 'Filed on');
  expect(await page.locator('.panel').getByRole('button').count()).toBe(0);
  for (const place of ['reports', 'devices', 'agents', 'deployments/1', 'trace?management=true']) {
    await visit(page, place);
    await see(page.locator('main'), 'north');
    expect(await page.locator('main').innerText(), place).not.toMatch(/south|New report/);
  }
  await site.api.call('DELETE', 'tokens/wall');
  await see(page, 'Sign in to Midge');
});

test('it says when it is cut off, keeps what it has, and catches up by itself', async () => {
  const site = await ConsoleSite.open();
  await site.api.call('POST', 'reports', FLOOD);
  const page = await site.signIn();
  const banner = page.getByText('The gateway cannot be reached');
  await see(page, 'Old ford');

  await page.context().setOffline(true);
  await banner.waitFor();
  await site.api.call('POST', 'reports', { ...FLOOD, place: 'While offline' });
  await see(page, 'Old ford');
  await page.context().setOffline(false);
  await see(page, 'While offline');

  await site.process.kill();
  await banner.waitFor();
  await site.startGateway();
  await site.api.call('POST', 'reports', { ...FLOOD, place: 'After a restart' });
  await see(page, 'After a restart');
  await banner.waitFor({ state: 'detached' });
});

test('each empty page says what to do next', async () => {
  const page = await (await ConsoleSite.open()).signIn();
  for (const place of ['reports', 'units', 'alerts', 'devices', 'agents', 'deployments', 'telemetry', 'trace']) {
    await visit(page, place);
    await page.reload();
    expect(await page.locator('.empty > code').innerText(), place).toMatch(/^midge /);
  }
});
