import { copyFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ApiClient } from '../../cli/api-client.ts';
import { Desk, FLOOD, follow, holdNextAnswer, loseNextAnswer, press, see, visit } from '../support/console.ts';
import { findFlaws } from '../support/layout.ts';

const placesIn = (page) => page.locator('.entries strong').allTextContents();
const file = (desk, fields) => desk.api.call('POST', 'reports', { ...FLOOD, ...fields });
const topOf = async (locator) => Math.round((await locator.boundingBox()).y);

async function fillGeneralForm(page, kind, place) {
  await page.getByRole('textbox', { name: 'Kind' }).fill(kind);
  await page.getByRole('radio', { name: 'High' }).check();
  await page.getByLabel('Place', { exact: true }).fill(place);
}

async function deskWithAlarm() {
  const desk = await Desk.open();
  const raise = `actions: { raise: (ctx, content) =>
    ctx.send({ performative: 'inform', receivers: ['ops@gateway'], ontology: 'midge-alert', content }) }`;
  await desk.deploy('gateway', desk.sign(raise, { grants: ['send:ops@gateway'] }));
  return [desk, (alert) => desk.call('probe@gateway', 'raise', alert)];
}

test('a new alert does not slide under the pointer, and an acknowledgement can be undone, then or later', async () => {
  const [desk, raise] = await deskWithAlarm();
  const open = async () => (await desk.api.get('alerts')).map(({ text }) => text);
  await raise({ text: 'Low battery', severity: 'low' });
  const page = await desk.signIn();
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

  await desk.say('alerts', 'ack', '2');
  await follow(page, 'Acknowledged');
  await see(page.getByRole('row').filter({ hasText: 'Dam breach' }), 'by owner');
  await press(page, 'Reopen');
  await expect.poll(open).toEqual(['Low battery', 'Dam breach']);
});

test("an alert's reports are shown together, in the list and on the map", async () => {
  const [desk, raise] = await deskWithAlarm();
  for (const [place, lat] of Object.entries({ Quay: 13.3, Far: 40, Mill: 13.31 }))
    await file(desk, { place, position: { lat, lon: -87.2 } });
  await raise({ text: 'Two floods', reports: [1, 3] });
  const page = await desk.signIn();
  await page.getByRole('button', { name: /^2 reports/ }).waitFor();
  await press(page, 'Zoom out');
  await visit(page, 'alerts');
  await follow(page, 'Show its 2 reports');
  await expect.poll(() => placesIn(page)).toEqual(['Mill', 'Quay']);
  await page.getByRole('button', { name: 'Report 3: high flood' }).waitFor();
  expect(await page.locator('.pin').count()).toBe(2);
});

test('report rows hold still under the pointer', async () => {
  const desk = await Desk.open();
  await file(desk, { place: 'Quay' });
  const page = await desk.signIn();
  await page.getByRole('link', { name: 'Quay' }).hover();
  await file(desk, { place: 'Mill' });
  await see(page, 'Show 1 new');
  await page.mouse.down();
  await page.mouse.up();
  await page.getByRole('heading', { name: 'Quay' }).waitFor();
});

test.each([1280, 390])('at %i px the list keeps its place and its filters, whatever comes and goes', async (width) => {
  const desk = await Desk.open();
  for (let number = 1; number <= 30; number++) await file(desk, { place: `Ford ${number}.` });
  const page = await desk.signIn({ viewport: { width, height: 720 } });
  await page.getByLabel('Status').selectOption('To acknowledge');
  const row = (number) => page.getByRole('link', { name: `Ford ${number}.` });
  await row(12).evaluate((link) => link.scrollIntoView({ block: 'center' }));
  const top = await topOf(row(12));
  await row(12).click();
  await file(desk, { place: 'New' });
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
  const desk = await Desk.open();
  await desk.simulate('team', '--baud', '1000000');
  await file(desk);
  const page = await desk.signIn();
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
    await desk.process.kill();
    await desk.startGateway();
    await page.reload();
    await press(page, action);
    await expect.poll(() => box.inputValue()).toBe('');
  }
  expect((await desk.api.get('reports/1')).history).toMatchObject([{ type: 'filed' }, { text: 'A boat is coming' }]);
  expect(await desk.api.get('outbox')).toMatchObject([{ to: 'ops@team' }]);
});

test('in an outage the list and the markers stay, and a report can be taken down; Discard asks first', async () => {
  const desk = await Desk.open();
  await desk.deployShipped('sitrep', 'gateway');
  await file(desk);
  const page = await desk.signIn();
  const marker = page.getByRole('button', { name: 'Report 1: high flood' });
  await marker.waitFor();
  const answers = [/reports\?since=/, /reports\/map\?since=/].map((url) => page.waitForResponse(url));
  await page.getByLabel('Time seen').selectOption('Last hour');
  for (const answer of answers) await (await answer).finished();
  await desk.process.kill();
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
  await desk.startGateway();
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
  const desk = await Desk.open();
  const page = await desk.signIn();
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
  expect((await desk.api.get('reports')).reports).toMatchObject([{ place: 'Depot', notes: 'Two hurt' }]);
});

test('an open report shows what a correction changed and asks before it is acknowledged, and a critical one gives a sign', async () => {
  const desk = await Desk.open();
  const observedAt = new Date().toISOString();
  const { id } = await file(desk, { observedAt, notes: 'Knee deep', details: { depthMetres: 0.5 } });
  const page = await desk.signIn();
  await follow(page, 'Old ford');
  await see(page, 'Knee deep');
  await file(desk, { observedAt, corrects: id, details: { depthMetres: 2 } });
  await see(page, 'Notes: Knee deep → none');
  await see(page, 'Depth metres: 0.5 → 2');
  await press(page, 'Acknowledge');
  await press(page.getByRole('dialog'), 'Acknowledge');
  await see(page, 'Acknowledged by owner');

  await file(desk, { severity: 'critical', place: 'Dam', position: undefined });
  await follow(page.getByRole('alert'), 'Critical: Dam (report 2)');
  await page.getByRole('heading', { name: 'Dam' }).waitFor();
  expect(await page.getByText('Critical: ').count()).toBe(0);
  await follow(page, 'Reports');
  await follow(page, '1 report with no position');
  await expect.poll(() => placesIn(page)).toEqual(['Dam']);
});

test('a reply to a device that has left the fleet says that it was not sent', async () => {
  const desk = await Desk.open();
  await desk.simulate('team', '--baud', '1000000');
  await desk.deployShipped('sitrep', 'team');
  await desk.fileOn('team', FLOOD);
  const page = await desk.signIn({ viewport: { width: 320, height: 640 } });
  await follow(page, 'Old ford');
  await desk.api.call('DELETE', 'devices/team');
  expect(await desk.say('reports', 'reply', '1', 'A boat is coming')).toContain('not sent');
  await see(page.getByRole('listitem').filter({ hasText: 'A boat is coming' }), 'not sent');
  expect(await page.locator('.sheet').evaluate((sheet) => sheet.scrollWidth - sheet.clientWidth)).toBe(0);
});

test('a long history can be read to its start, in the console and with the command', async () => {
  const desk = await Desk.open();
  await file(desk);
  const reply = () => desk.api.call('POST', 'reports/1/replies', { text: 'Go on' });
  for (let round = 0; round < 20; round++) await Promise.all(Array.from({ length: 50 }, reply));
  const page = await desk.signIn();
  await visit(page, 'reports/1');
  await press(page, 'Show earlier entries (1)');
  await see(page.locator('.history li').first(), 'Received');
  expect((await desk.say('reports', 'show', '1')).match(/ {2}(filed|replied) /g)).toHaveLength(1001);
}, 120_000);

test('a unit that has lost its fix or its link, or is stopped, does not look current', async () => {
  const desk = await Desk.open();
  const collar = await desk.simulate('collar', '--baud', '1000000');
  await desk.deployShipped('status-monitor', 'collar');
  const update = (position) => desk.call('status-monitor@collar', 'update', { position });
  await update(FLOOD.position);
  const page = await desk.signIn();
  await follow(page, 'Units');
  await follow(page, 'collar');
  await page.locator('.unit.live').waitFor();
  await update(null);
  await see(page, 'No fix since');
  await see(page.locator('.unit:not(.live)'), 'No fix: collar');
  expect(await desk.say('units')).toMatch(/no fix since .*, last at 13.30000,-87.20000/);
  await update(FLOOD.position);
  await page.locator('.unit.live').waitFor();
  await desk.say('agent', 'stop', 'status-monitor@collar');
  await see(page.locator('.unit:not(.live)'), 'Offline: collar');
  await desk.say('agent', 'start', 'status-monitor@collar');
  await page.locator('.unit.live').waitFor();
  await collar.kill();
  await see(page.locator('.unit:not(.live)'), 'Offline: collar');
});

test('a limited token is offered nothing that it would be refused, not even by address', async () => {
  const desk = await Desk.open();
  const { token } = await desk.api.call('POST', 'tokens', {
    name: 'north',
    actions: ['read', 'send'],
    labels: ['site=north'],
  });
  const page = await desk.signIn({}, new ApiClient({ gateway: desk.addresses.url, token }));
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
  const desk = await Desk.open();
  await desk.simulate('team', '--baud', '1000000');
  copyFileSync(desk.path('key'), desk.path('fleet.key'));
  delete desk.options.env.MIDGE_KEY;
  const page = await desk.signIn();
  for (const [place, app] of Object.entries({ reports: 'sitrep', units: 'status-monitor', alerts: 'watch' })) {
    await visit(page, place);
    const [, ...words] = (await page.getByText(new RegExp(`^midge .*${app}`)).innerText()).split(' ');
    expect(await desk.say(...words)).toContain(app);
  }
});

test('at 390 px, and with text twice as large, no word breaks and nothing is too wide', async () => {
  const [desk, raise] = await deskWithAlarm();
  const details = { responsibleOrganisation: 'Cruz Roja' };
  const { id } = await file(desk, { kind: 'deslizamiento', place: 'Puente de la Independencia', details });
  await file(desk, {
    corrects: id,
    severity: 'critical',
    place: 'Puente de la Independencia',
    notes: 'Infrastructure',
  });
  for (const text of ['Evacuation', 'Contamination']) await raise({ text, reports: [1, 2] });
  await desk.api.call('POST', 'alerts/1/acknowledge');
  await desk.api.call('POST', 'units/probe@gateway/subscription', { wait: 20_000 });
  const page = await desk.signIn({ viewport: { width: 390, height: 800 } });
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
