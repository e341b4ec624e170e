import { copyFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ApiClient } from '../../cli/api/client.ts';
import { ConsoleSite, FLOOD, follow, holdNextAnswer, loseNextAnswer, press, see, visit } from '../support/console.ts';
import { findFlaws } from '../support/layout.ts';

const placesIn = (page) => page.locator('.entries strong').allTextContents();
const file = (site, fields) => site.api.call('POST', 'reports', { ...FLOOD, ...fields });
const topOf = async (locator) => Math.round((await locator.boundingBox()).y);

async function fillGeneralForm(page, kind, place) {
  await page.getByRole('textbox', { name: 'Kind' }).fill(kind);
  await page.getByRole('radio', { name: 'High' }).check();
  await page.getByLabel('Place', { exact: true }).fill(place);
}

async function siteWithAlarm() {
  const site = await ConsoleSite.open();
  const raise = `actions: { raise: (ctx, content) =>
    ctx.send({ performative: 'inform', receivers: ['ops@gateway'], ontology: 'midge-alert', content }) }`;
  await site.deploy('gateway', site.sign(raise, { grants: ['send:ops@gateway'] }));
  return [site, (alert) => site.call('probe@gateway', 'raise', alert)];
}

test('a new alert does not slide under the pointer, and an acknowledgement can be undone, then or later', async () => {
  const [site, raise] = await siteWithAlarm();
  const open = async () => (await site.api.get('alerts')).map(({ text }) => text);
  await raise({ text: 'Low battery', severity: 'low' });
  const page = await site.signIn();
  await visit(page, 'alerts');
  await page.getByRole('button', { name: 'Acknowledge' }).hover();
  await raise({ text: 'Dam breach', severity: 'critical' });
  await see(page, 'Show 1 new');
  await page.mouse.down();
  await page.mouse.up();
  await see(page, 'Acknowledged: Low battery');
  expect(await open()).toEqual(['Dam breach']);
  await press(page, 'Undo');
  await expect.poll(open).toEqual(['Dam breach', 'Low battery']);

  await site.say('alerts', 'ack', '2');
  await follow(page, 'Acknowledged');
  await see(page.getByRole('row').filter({ hasText: 'Dam breach' }), 'by owner');
  await press(page, 'Reopen');
  await expect.poll(open).toEqual(['Low battery', 'Dam breach']);
});

test("an alert's reports are shown together, in the list and on the map", async () => {
  const [site, raise] = await siteWithAlarm();
  for (const [place, lat] of Object.entries({ Quay: 13.3, Far: 40, Mill: 13.31 }))
    await file(site, { place, position: { lat, lon: -87.2 } });
  await raise({ text: 'Two floods', reports: [1, 3] });
  const page = await site.signIn();
  await page.getByRole('button', { name: /^2 reports/ }).waitFor();
  await press(page, 'Zoom out');
  await visit(page, 'alerts');
  await follow(page, 'Show its 2 reports');
  await expect.poll(() => placesIn(page)).toEqual(['Mill', 'Quay']);
  await page.getByRole('button', { name: 'Report 3: high flood' }).waitFor();
  expect(await page.locator('.pin').count()).toBe(2);
});

test('report rows hold still under the pointer', async () => {
  const site = await ConsoleSite.open();
  await file(site, { place: 'Quay' });
  const page = await site.signIn();
  await page.getByRole('link', { name: 'Quay' }).hover();
  await file(site, { place: 'Mill' });
  await see(page, 'Show 1 new');
  await page.mouse.down();
  await page.mouse.up();
  await page.getByRole('heading', { name: 'Quay' }).waitFor();
});

test.each([1280, 390])('at %i px the list keeps its place and its filters, whatever comes and goes', async (width) => {
  const site = await ConsoleSite.open();
  for (let number = 1; number <= 30; number++) await file(site, { place: `Ford ${number}.` });
  const page = await site.signIn({ viewport: { width, height: 720 } });
  await page.getByLabel('Status').selectOption('To acknowledge');
  const row = (number) => page.getByRole('link', { name: `Ford ${number}.` });
  await row(12).evaluate((link) => link.scrollIntoView({ block: 'center' }));
  const top = await topOf(row(12));
  await row(12).click();
  await file(site, { place: 'New' });
  const isListWithout12 = async (response) =>
    response.url().includes('limit=50') && !(await response.text()).includes('Ford 12.');
  await Promise.all([page.waitForResponse(isListWithout12), press(page, 'Acknowledge')]);
  await see(page, 'Acknowledged by owner');
  await page.mouse.move(0, 0);
  await page.keyboard.press('Escape');
  await see(page.locator(':focus'), 'Ford 11.');
  expect(Math.abs((await topOf(row(11))) - top)).toBeLessThanOrEqual(1);

  await follow(page, 'New report');
  await fillGeneralForm(page, 'Inundación', 'Río Claro');
  await press(page, 'File report');
  await see(page, 'Inundación · Report 32');
  await follow(page, 'Reports');
  expect(await page.getByLabel('Status').inputValue()).toBe('false');
});

test('a reply and a notice outlast navigation and a reload, and arrive once though the answer is lost and the gateway restarts', async () => {
  const site = await ConsoleSite.open();
  await site.simulate('team', '--baud', '1000000');
  await file(site);
  const page = await site.signIn();
  for (const [place, label, action] of [
    ['reports/1', 'Note what was answered', 'Add note'],
    ['notice', 'Notice', 'Send to everyone'],
  ]) {
    const box = page.getByRole('textbox', { name: label });
    await visit(page, place);
    await box.fill('A boat is coming');
    await visit(page, 'devices');
    await page.reload();
    await visit(page, place);
    await loseNextAnswer(page);
    await press(page, action);
    await see(page, 'No answer came');
    await site.process.kill();
    await site.startGateway();
    await page.reload();
    await press(page, action);
    await expect.poll(() => box.inputValue()).toBe('');
  }
  expect((await site.api.get('reports/1')).history).toMatchObject([{ type: 'filed' }, { text: 'A boat is coming' }]);
  expect(await site.api.get('outbox')).toMatchObject([{ to: 'ops@team' }]);
});

test('in an outage the list and the markers stay, and a report can be taken down; Discard asks first', async () => {
  const site = await ConsoleSite.open();
  await site.deployShipped('sitrep', 'gateway');
  await file(site);
  const page = await site.signIn();
  const marker = page.getByRole('button', { name: 'Report 1: high flood' });
  await marker.waitFor();
  const answers = [/reports\?since=/, /reports\/map\?since=/].map((url) => page.waitForResponse(url));
  await page.getByLabel('Time seen').selectOption('Last hour');
  for (const answer of answers) await (await answer).finished();
  await site.process.kill();
  await see(page, 'cannot be reached');
  await follow(page, 'Devices');
  await follow(page, 'Map');
  await marker.waitFor();
  await follow(page, 'Old ford');
  await see(page, '13.3N 87.2W');
  await follow(page, 'Reports');

  await follow(page, 'New report');
  expect(await page.getByRole('option').allTextContents()).toContain('Bridge');
  await page.getByRole('combobox', { name: 'Form' }).selectOption('General');
  await fillGeneralForm(page, 'fire', 'Depot');
  await press(page, 'Discard');
  await press(page.getByRole('dialog'), 'Go back');
  await site.startGateway();
  await press(page, 'File report');
  await page.getByRole('heading', { name: 'Depot' }).waitFor();

  await visit(page, 'voice');
  await page.getByLabel('Called in by').fill('Team 4');
  await press(page, 'Discard');
  await press(page.getByRole('dialog'), 'Discard');
  await follow(page, 'New report');
  expect(await page.getByLabel('Called in by').inputValue()).toBe('');
});

test('a slow answer to File report takes neither what was typed since, nor the page that was opened since', async () => {
  const site = await ConsoleSite.open();
  const page = await site.signIn();
  await follow(page, 'New report');
  await fillGeneralForm(page, 'fire', 'Depot');
  let passAnswer = await holdNextAnswer(page);
  await press(page, 'File report');
  await page.getByLabel('Notes').fill('Two hurt');
  await passAnswer();
  await see(page, 'File it again to send what you have typed since');

  passAnswer = await holdNextAnswer(page);
  await press(page, 'File report');
  await follow(page, 'Devices');
  await passAnswer();
  await page.waitForFunction(() => !sessionStorage.getItem('midge-console-draft').includes('Two hurt'));
  expect(page.url()).toMatch(/#\/devices$/);
  await visit(page, 'voice');
  await see(page, 'Report 1 was filed');
  expect((await site.api.get('reports')).reports).toMatchObject([{ place: 'Depot', notes: 'Two hurt' }]);
});

test('an open report shows what a correction changed and asks before it is acknowledged, and a critical one gives a sign', async () => {
  const site = await ConsoleSite.open();
  const observedAt = new Date().toISOString();
  const { id } = await file(site, { observedAt, notes: 'Knee deep', details: { depthMetres: 0.5 } });
  const page = await site.signIn();
  await follow(page, 'Old ford');
  await see(page, 'Knee deep');
  await file(site, { observedAt, corrects: id, details: { depthMetres: 2 } });
  await see(page, 'Notes: Knee deep → none');
  await see(page, 'Depth metres: 0.5 → 2');
  await press(page, 'Acknowledge');
  await press(page.getByRole('dialog'), 'Acknowledge');
  await see(page, 'Acknowledged by owner');

  await file(site, { severity: 'critical', place: 'Dam', position: undefined });
  await follow(page.getByRole('alert'), 'Critical: Dam (report 2)');
  await page.getByRole('heading', { name: 'Dam' }).waitFor();
  expect(await page.getByText('Critical: ').count()).toBe(0);
  await follow(page, 'Reports');
  await follow(page, '1 report with no position');
  await expect.poll(() => placesIn(page)).toEqual(['Dam']);
});

test('a reply to a device that has left the fleet says that it was not sent', async () => {
  const site = await ConsoleSite.open();
  await site.simulate('team', '--baud', '1000000');
  await site.deployShipped('sitrep', 'team');
  await site.fileOn('team', FLOOD);
  const page = await site.signIn({ viewport: { width: 320, height: 640 } });
  await follow(page, 'Old ford');
  await site.api.call('DELETE', 'devices/team');
  expect(await site.say('reports', 'reply', '1', 'A boat is coming')).toContain('not sent');
  await see(page.getByRole('listitem').filter({ hasText: 'A boat is coming' }), 'not sent');
  expect(await page.locator('.sheet').evaluate((sheet) => sheet.scrollWidth - sheet.clientWidth)).toBe(0);
});

test('a long history can be read to its start, in the console and with the command', async () => {
  const site = await ConsoleSite.open();
  await file(site);
  const reply = () => site.api.call('POST', 'reports/1/replies', { text: 'Go on' });
  for (let round = 0; round < 20; round++) await Promise.all(Array.from({ length: 50 }, reply));
  const page = await site.signIn();
  await visit(page, 'reports/1');
  await press(page, 'Show earlier entries (1)');
  await see(page.locator('.history li').first(), 'Received');
  expect((await site.say('reports', 'show', '1')).match(/ {2}(filed|replied) /g)).toHaveLength(1001);
}, 120_000);

test('a unit that has lost its fix or its link, or is stopped, does not look current', async () => {
  const site = await ConsoleSite.open();
  const collar = await site.simulate('collar', '--baud', '1000000');
  await site.deployShipped('status-monitor', 'collar');
  const update = (position) => site.call('status-monitor@collar', 'update', { position });
  await update(FLOOD.position);
  const page = await site.signIn();
  await follow(page, 'Units');
  await follow(page, 'collar');
  await page.locator('.unit.live').waitFor();
  await update(null);
  await see(page, 'No fix since');
  await see(page.locator('.unit:not(.live)'), 'No fix: collar');
  expect(await site.say('units')).toMatch(/no fix since .*, last at 13.30000,-87.20000/);
  await update(FLOOD.position);
  await page.locator('.unit.live').waitFor();
  await site.say('agent', 'stop', 'status-monitor@collar');
  await see(page.locator('.unit:not(.live)'), 'Offline: collar');
  await site.say('agent', 'start', 'status-monitor@collar');
  await page.locator('.unit.live').waitFor();
  await collar.kill();
  await see(page.locator('.unit:not(.live)'), 'Offline: collar');
});

test('a limited token is offered nothing that it would be refused, not even by address', async () => {
  const site = await ConsoleSite.open();
  const { token } = await site.api.call('POST', 'tokens', {
    name: 'north',
    actions: ['read', 'send'],
    labels: ['site=north'],
  });
  const page = await site.signIn({}, new ApiClient({ gateway: site.addresses.url, token }));
  const refused = [];
  page.on('response', (response) => response.status() === 403 && refused.push(response.url()));
  for (const [place, text] of [
    ['voice', 'No reports yet'],
    ['units', 'No units yet'],
    ['alerts', 'No open alerts'],
    ['notice', 'Send to site=north'],
  ]) {
    await visit(page, place);
    await see(page, text);
    expect(await page.getByText(/New report|File report|midge deploy/).count(), place).toBe(0);
  }
  expect(refused).toEqual([]);
});

test('the commands on empty pages work as typed', async () => {
  const site = await ConsoleSite.open();
  await site.simulate('team', '--baud', '1000000');
  copyFileSync(site.path('key'), site.path('fleet.key'));
  delete site.options.env.MIDGE_KEY;
  const page = await site.signIn();
  for (const [place, app] of Object.entries({ reports: 'sitrep', units: 'status-monitor', alerts: 'watch' })) {
    await visit(page, place);
    const [, ...words] = (await page.getByText(new RegExp(`^midge .*${app}`)).innerText()).split(' ');
    expect(await site.say(...words)).toContain(app);
  }
});

test('at 390 px, and with text twice as large, no word breaks and nothing is too wide', async () => {
  const [site, raise] = await siteWithAlarm();
  const details = { responsibleOrganisation: 'Cruz Roja' };
  const { id } = await file(site, { kind: 'deslizamiento', place: 'Puente de la Independencia', details });
  await file(site, {
    corrects: id,
    severity: 'critical',
    place: 'Puente de la Independencia',
    notes: 'Infrastructure',
  });
  for (const text of ['Evacuation', 'Contamination']) await raise({ text, reports: [1, 2] });
  await site.api.call('POST', 'alerts/1/acknowledge');
  await site.api.call('POST', 'units/probe@gateway/subscription', { wait: 20_000 });
  const page = await site.signIn({ viewport: { width: 390, height: 800 } });
  const pages = {
    'reports?severity=critical': 'Export matches',
    'reports/1': 'Responsible organisation',
    units: 'refused',
    'units/probe@gateway': 'Last heard',
    voice: 'Called in by',
    notice: 'Send to everyone',
    alerts: 'Contamination',
    'alerts/acknowledged': 'Evacuation',
  };
  const flaws = [];
  for (const size of ['100%', '200%']) {
    await page.evaluate((size) => document.documentElement.style.setProperty('font-size', size), size);
    for (const [place, text] of Object.entries(pages)) {
      await visit(page, place);
      await see(page.locator('main'), text);
      for (const flaw of await page.evaluate(findFlaws)) flaws.push(`${place} at ${size}: ${flaw}`);
    }
  }
  expect(flaws).toEqual([]);
});
