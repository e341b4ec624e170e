import { expect, test } from 'vitest';
import { ConsoleSite, FLOOD, follow, loseNextAnswer, press, see, visit } from '../support/console.ts';

const placesIn = (page) => page.locator('.entries strong').allTextContents();

async function siteWithTeam() {
  const site = await ConsoleSite.open();
  await site.simulate('team', '--baud', '1000000');
  await site.deployShipped('sitrep', 'team');
  return site;
}

test('a report shows as it arrives, and is acknowledged and answered by keyboard alone', async () => {
  const site = await siteWithTeam();
  const page = await site.signIn();
  await see(page, 'No reports yet');
  await site.fileOn('team', FLOOD);
  await page.getByRole('button', { name: 'Report 1: high flood', exact: true }).waitFor();

  async function tabTo(target) {
    await target.waitFor();
    for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
      expect(presses).toBeLessThan(30);
      await page.keyboard.press('Tab');
    }
  }
  const activate = (target) => tabTo(target).then(() => page.keyboard.press('Enter'));
  await activate(page.getByRole('link', { name: 'Old ford' }));
  await activate(page.getByRole('button', { name: 'Acknowledge', exact: true }));
  await see(page, 'Acknowledged by owner');
  await tabTo(page.getByLabel('Reply to team'));
  await page.keyboard.type('A boat is coming');
  await activate(page.getByRole('button', { name: 'Send reply' }));
  await see(page.getByRole('listitem').filter({ hasText: 'A boat is coming' }), 'delivered');
  expect((await site.api.get('reports/1')).history.map(({ type }) => type)).toEqual([
    'filed',
    'acknowledged',
    'replied',
  ]);

  await page.keyboard.press('Escape');
  await see(page.locator(':focus'), 'Old ford');
  await activate(page.getByRole('button', { name: 'Report 1: high flood, acknowledged' }));
  await page.getByRole('heading', { name: 'Old ford' }).waitFor();
});

test('filters hold for the list, the map and an export, and through a reload', async () => {
  const site = await ConsoleSite.open();
  const at = (lat) => ({ lat, lon: -87.2 });
  await site.api.call('POST', 'reports', FLOOD);
  await site.api.call('POST', 'reports', { kind: 'fire', severity: 'low', place: 'Depot', position: at(13.4) });
  await site.api.call('POST', 'reports', {
    kind: 'road',
    severity: 'critical',
    place: 'Río Claro',
    position: at(13.5),
  });
  const page = await site.signIn();
  await expect.poll(() => placesIn(page)).toEqual(['Río Claro', 'Depot', 'Old ford']);
  await page.getByLabel('Severity').selectOption('High and up');
  await expect.poll(() => placesIn(page)).toEqual(['Río Claro', 'Old ford']);
  await page.getByLabel('Search reports').pressSequentially('rio cl');
  await page.reload();
  await expect.poll(() => placesIn(page)).toEqual(['Río Claro']);
  await expect.poll(() => page.locator('.pin').count()).toBe(1);
  const { name, text } = await site.savedBy(page, () => press(page, 'CSV'));
  expect(name).toBe('reports.csv');
  expect(text.trim().split('\n').slice(1)).toEqual([expect.stringContaining('Río Claro')]);
});

test('a crowd of reports is paged, and those at one spot are listed by a click', async () => {
  const site = await ConsoleSite.open();
  await site.api.call('POST', 'reports', { ...FLOOD, place: 'Far', position: { lat: 14, lon: -87 } });
  await Promise.all(Array.from({ length: 50 }, () => site.api.call('POST', 'reports', FLOOD)));
  const page = await site.signIn();
  await follow(page, 'Older');
  await expect.poll(() => placesIn(page)).toEqual(['Far']);
  await page.getByRole('button', { name: /^50 reports/ }).click();
  await see(page, '50 reports, 50 to acknowledge at one spot');
});

test('a report by voice uses the deployed form, outlasts a reload, and is filed once though an answer is lost', async () => {
  const site = await siteWithTeam();
  await site.fileOn('team', FLOOD);
  const page = await site.signIn();
  await follow(page, 'New report');
  await page.getByRole('combobox', { name: 'Form' }).selectOption('Bridge');
  await press(page, 'File report');
  await see(page, 'This needs an answer.');
  await page.getByLabel('Called in by').fill('Team 4');
  await page.getByRole('radio', { name: 'High' }).check();
  await page.getByLabel('Place', { exact: true }).fill('Mill bridge');
  await page.getByLabel('Damaged').check();
  await page.getByLabel('Yes').check();
  await page.getByLabel('Safe load').fill('3,5');
  await press(page, 'Pick on the map');
  await page.locator('.leaflet-container').click({ position: { x: 200, y: 200 } });
  await page.reload();

  await loseNextAnswer(page);
  await press(page, 'File report');
  await see(page.locator('form'), 'No answer came');
  await page.getByLabel('Notes').fill('One lane');
  await press(page, 'File report');
  await page.getByRole('heading', { name: 'Mill bridge' }).waitFor();
  const { reports } = await site.api.get('reports', { device: 'gateway' });
  expect(reports).toMatchObject([
    {
      ...{ kind: 'bridge', severity: 'high', notes: 'One lane' },
      position: { lat: expect.closeTo(13.3, 1), lon: expect.closeTo(-87.2, 1) },
      details: { from: 'Team 4', condition: 'damaged', passable: true, loadTonnes: 3.5 },
    },
  ]);
});

test('a click on a unit subscribes to it, and its track grows', async () => {
  const site = await ConsoleSite.open();
  await site.simulate('collar', '--baud', '1000000');
  await site.deployShipped('status-monitor', 'collar');
  const move = (lat, lon, pulse) => site.call('status-monitor@collar', 'update', { position: { lat, lon }, pulse });
  await move(13.3, -87.2, 71);
  const page = await site.signIn();
  await follow(page, 'Units');
  await follow(page, 'collar');
  await see(page.locator('.readings'), '71');
  await press(page, 'Unsubscribe');
  await move(13.305, -87.2, 72);
  await page.getByRole('button', { name: 'Unit collar, not subscribed' }).click();
  await see(page.locator('.readings'), '72');
  await move(13.305, -87.195, 73);
  await expect.poll(async () => (await page.locator('.track').getAttribute('d')).match(/[ML]/g).length).toBe(3);
  const [{ subscription, until }] = await site.api.get('units');
  expect([subscription, until]).toEqual(['active', expect.any(String)]);
});

test('text from a device stays text on every page, and no page is wider than a narrow screen', async () => {
  const hostile = `<img src=x onerror=alert(1)>\u202e${'W'.repeat(60)}`;
  const site = await siteWithTeam();
  const definition = `state: { said: '' }, actions: { say(ctx, { text }) {
    ctx.state.said = text;
    console.log(text);
    ctx.report({ kind: 'flood', severity: 'low', place: text, notes: text, details: { [text]: text }, position: { lat: 1, lon: 1 } });
    ctx.send({ performative: 'inform', receivers: ['ops@gateway'], ontology: 'midge-alert', content: { text } });
  } },
  on: { subscribe: (ctx, message) => ctx.reply(message, 'inform', { subject: ctx.state.said, position: { lat: 1.1, lon: 1 } }) }`;
  await site.deploy('team', site.sign(definition, { grants: ['report', 'send:ops@gateway'] }));
  await site.call('probe@team', 'say', { text: hostile });
  await site.api.call('POST', 'units/probe@team/subscription', { wait: 20_000 });
  const page = await site.signIn({ viewport: { width: 320, height: 640 } });

  const telling = ['reports', 'reports/1', 'units', 'units/probe@team', 'alerts', 'agents/probe@team', 'trace'];
  for (const place of [...telling, 'voice', 'devices', 'devices/team', 'agents', 'deployments', 'deployments/1']) {
    await visit(page, place);
    if (telling.includes(place)) await see(page.locator('main'), '<img src=x onerror=alert(1)>\\u202e');
    await page.locator('.loading').first().waitFor({ state: 'detached' });
    expect(await page.locator('img[src=x]').count(), place).toBe(0);
    const overflows = await page.evaluate(() =>
      [...document.querySelectorAll('html, main, nav')]
        .filter((box) => box.scrollWidth > box.clientWidth)
        .map((box) => box.tagName),
    );
    expect(overflows, place).toEqual([]);
  }
});

test('an alert stays over every page until it is acknowledged', async () => {
  const site = await ConsoleSite.open();
  await site.deployShipped('watch', 'gateway');
  const page = await site.signIn();
  await follow(page, 'Devices');
  for (let count = 0; count < 3; count++) await site.api.call('POST', 'reports', FLOOD);
  await see(page.getByRole('alert'), '3 flood reports');
  await page.reload();
  await follow(page, '3 flood reports');
  await press(page, 'Acknowledge');
  await see(page, 'No open alerts');
  expect(await site.api.get('alerts')).toEqual([]);
});

test('a second click acknowledges no other alert', async () => {
  const site = await ConsoleSite.open();
  const raise = `actions: { raise: (ctx, { text }) =>
    ctx.send({ performative: 'inform', receivers: ['ops@gateway'], ontology: 'midge-alert', content: { text } }) }`;
  await site.deploy('gateway', site.sign(raise, { grants: ['send:ops@gateway'] }));
  for (const text of ['Alarm 1', 'Alarm 2']) await site.call('probe@gateway', 'raise', { text });
  const page = await site.signIn();
  await visit(page, 'alerts');
  await page.getByRole('button', { name: 'Acknowledge' }).first().click();
  await see(page.locator('.gone'), 'Alarm 2');
  await page.mouse.down();
  await page.mouse.up();
  await page.waitForResponse('**/v1/alerts');
  expect(await site.api.get('alerts')).toMatchObject([{ text: 'Alarm 1' }]);
});

test('voice reports from a tab and its duplicate are both filed, each with the time when it was begun', async () => {
  const site = await ConsoleSite.open();
  const page = await site.signIn();
  await follow(page, 'New report');
  await page.getByRole('textbox', { name: 'Kind' }).waitFor();
  const [twin] = await Promise.all([page.waitForEvent('popup'), page.evaluate(() => void window.open(location.href))]);
  await twin.getByRole('textbox', { name: 'Kind' }).waitFor();
  const opened = await twin.getByLabel('Time seen').inputValue();
  // An hour on, with no answer from the gateway to correct the page's clock by.
  await twin.route('**/v1/**', (route) => route.abort());
  await twin.getByText('cannot be reached').waitFor();
  await twin.evaluate(() => {
    const { now } = Date;
    Date.now = () => now() + 3_600_000;
  });
  await twin.getByRole('textbox', { name: 'Kind' }).fill('fire');
  await expect.poll(() => twin.getByLabel('Time seen').inputValue()).not.toBe(opened);
  await twin.unrouteAll();

  for (const [tab, place] of [
    [page, 'Quay'],
    [twin, 'Mill'],
  ]) {
    await tab.getByRole('textbox', { name: 'Kind' }).fill('fire');
    await tab.getByRole('radio', { name: 'High' }).check();
    await tab.getByLabel('Place', { exact: true }).fill(place);
    await tab.getByLabel('Time seen').fill(opened);
    await press(tab, 'File report');
    await tab.getByRole('list', { name: 'History' }).waitFor();
  }
  expect((await site.api.get('reports')).reports.map(({ place }) => place).sort()).toEqual(['Mill', 'Quay']);
});
