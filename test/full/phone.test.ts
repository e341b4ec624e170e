import { expect, test } from 'vitest';
import { writeAgent } from '../support/command.ts';
import { fieldGateway } from '../support/field-gateway.ts';
import { joinedPhone, switchOn, thumbOn } from '../support/phone.ts';

const placesAt = async (gateway) => (await gateway.run('reports')).map(({ place }) => place).sort();
const deploy = (gateway, folder) =>
  gateway.run('deploy', folder, '--key', gateway.key, '--to', 'phone-anna', '--probation', '0s');

test('a report goes from a phone to the coordinator with its position, is answered, and is corrected', async () => {
  const gateway = await fieldGateway();
  const { page, tap, sees, field, pick, snap } = await joinedPhone(gateway);
  await snap('home');
  await tap('Flood, fire');
  await tap('Send');
  await sees('Severity: This needs an answer.');
  await snap('missing');
  await pick('Critical');
  await field('Place').pressSequentially('Ponte <b>Velha</b>');
  await pick('Flood');
  await field('Depth').fill('1,234');
  await field('Notes').fill('المياه ترتفع');
  await sees('to within 8 m');
  await field('Depth').scrollIntoViewIfNeeded();
  await snap('ambiguous');
  await field('Depth').fill('1,5');
  await sees('Read as 1.5 m');
  await page.getByText('Severity').scrollIntoViewIfNeeded();
  await snap('form');
  await tap('Send');
  await sees('Delivered.');
  await snap('delivered');

  const [report] = await gateway.run('reports');
  expect(report).toMatchObject({
    device: 'phone-anna',
    kind: 'flood',
    place: 'Ponte <b>Velha</b>',
    position: { lat: 38.72225, lon: -9.13934 },
    notes: 'المياه ترتفع',
    details: { depthMetres: 1.5 },
  });
  await gateway.run('reports', 'ack', String(report.number));
  await sees('Acknowledged by the coordinator.');
  await gateway.run('reports', 'reply', String(report.number), 'Boats in 20 min. <img src=x>');

  await tap('Correct');
  await field('Place').fill('Ponte Nova');
  await tap('Send');
  await sees('Delivered.');
  expect(await placesAt(gateway)).toEqual(['Ponte Nova']);
  await tap('Done');
  await tap('Inbox');
  await sees('Boats in 20 min. <img src=x>');
  await snap('inbox');
  await tap('Outbox');
  await sees('replaced');
  await snap('outbox');
  await tap('Phone');
  await sees('sitrep 2');
  await snap('about');
});

test('with no gateway it opens, keeps drafts and reports, and delivers each once at a new address', async () => {
  const first = await fieldGateway();
  const { home, switchOff } = await joinedPhone(first);
  await switchOff();
  await first.kill();

  const offline = await switchOn(home, { name: first.name, offline: true });
  await offline.page.goto(first.url);
  await offline.beginWeather('Mill');
  await offline.tap('Send');
  await offline.sees('Not delivered yet');
  await offline.snap('queued');
  await offline.tap('Done');
  await offline.beginWeather('Half done');
  await offline.field('Wind').fill('80,5');
  await offline.sees('Read as 80.5 km/h');
  await offline.page.reload();
  expect(await offline.field('Wind').inputValue()).toBe('80,5');
  await offline.tap('Back');
  await offline.sees('Not sent yet');
  await offline.snap('offline');
  await offline.switchOff();

  const moved = await switchOn(home, { name: first.name, address: '127.0.0.2' });
  await moved.page.goto(first.url);
  await moved.sees('Offline');
  const second = await fieldGateway(['--host', '127.0.0.2'], first.data);
  await moved.sees('Online');
  await moved.tap('Half done');
  await moved.tap('Send');
  await moved.sees('Delivered.');
  expect(await placesAt(second)).toEqual(['Half done', 'Mill']);
});

const PROBE_FORM = (fields) => `
  state: { count: 0 },
  forms: { probe: { title: 'Probe', fields: { what: { type: 'text', label: 'What' }, ${fields} } } },
  actions: {
    count: (ctx) => ++ctx.state.count,
    recurse() { const dive = () => dive() + 1; return dive(); },
    hoard() { for (const all = []; ; ) all.push('x'.repeat(2000) + all.length); },
  },
  submit(ctx, { values }) {
    ctx.state.count += 100;
    if (values.what === 'hang') Array.prototype.indexOf.call({ length: 2 ** 53 }, 1);
    if (values.what === 'no') throw new Error('Not that one.');
  },`;

test('a turn that hangs in a built-in fails with timeout and loses nothing, even across a reload', async () => {
  const gateway = await fieldGateway();
  const { page, tap, sees, field, snap } = await joinedPhone(gateway);
  await deploy(gateway, writeAgent(PROBE_FORM(''), { grants: ['ui'], turn: '1s' }));
  const ask = (action) =>
    gateway.run('send', 'probe@phone-anna', action).then(([{ reply }]) => JSON.stringify(reply.content), String);
  expect(await ask('count')).toBe('1');

  await tap('Probe');
  await field('What').fill('hang');
  await tap('Send');
  await sees('the turn ran past its budget');
  await snap('refused');
  await tap('Send');
  await page.reload();
  await sees('the turn ran past its budget');
  expect(await field('What').inputValue()).toBe('hang');
  expect(await ask('recurse')).toContain('stack-overflow');
  expect(await ask('hoard')).toContain('out-of-memory');
  expect(await ask('count')).toBe('2');
});

test("a draft shows its agent's refusal, answers that no longer fit, and that its agent has gone", async () => {
  const gateway = await fieldGateway();
  const { tap, sees, field, snap } = await joinedPhone(gateway);
  await deploy(gateway, writeAgent(PROBE_FORM("old: { type: 'text', label: 'Old' }"), { grants: ['ui'] }));
  await tap('Probe');
  await field('What').fill('no');
  await field('Old').fill('kept words');
  await tap('Send');
  await sees('Not that one.');
  await deploy(gateway, writeAgent(PROBE_FORM(''), { grants: ['ui'], version: '2.0.0' }));
  await sees('Old: kept words');
  await snap('leftovers');
  await tap('Drop them');
  await gateway.run('agent', 'remove', 'probe@phone-anna');
  await sees('probe is not taking this form now.');
});

test('a position is not filled in over what was typed, nor when it is rough or the draft is old', async () => {
  const gateway = await fieldGateway();
  const { page, touch, tap, sees, field, pick } = await joinedPhone(gateway, { permissions: [] });
  const context = page.context();
  const moveTo = (latitude, accuracy) => context.setGeolocation({ latitude, longitude: 2, accuracy });
  await tap('Road');
  await pick('Low');
  await sees('Location is turned off');
  await tap('Back');
  await context.grantPermissions(['geolocation']);
  await touch(page.getByText('draft'));
  await field('Place').fill('Elsewhere');
  expect(await page.locator('.locator p').textContent()).toBe('');
  await tap('Back');

  await moveTo(1, 3000);
  await tap('City');
  await pick('Low');
  await sees('Looking for the position');
  expect(await field('Position').inputValue()).toBe('');
  await moveTo(1.5, 90);
  await sees('to within 90 m');
  await field('Position').fill('10 20');
  await sees('Read as 10N 20E');
  await moveTo(1.6, 5);
  await page.evaluate(() => new Promise((resolve) => navigator.geolocation.getCurrentPosition(() => resolve())));
  expect(await field('Position').inputValue()).toBe('10 20');
  await tap('Use my position');
  await sees('to within 5 m');
  expect(await field('Position').inputValue()).toBe('1.6N 2E');
});

test('only the newest tab runs the node, and the gateway sees no clone', async () => {
  const gateway = await fieldGateway();
  const first = await joinedPhone(gateway);
  await first.beginWeather('Quay');
  const second = thumbOn(await first.page.context().newPage());
  await second.page.goto(gateway.join);
  await first.sees('Open in another window');
  await expect.poll(() => first.page.workers()).toEqual([]);
  await first.snap('displaced');
  await second.tap('Quay');
  await second.tap('Send');
  await second.sees('Delivered.');
  await first.tap('Use it here');
  await second.sees('Open in another window');
  await first.sees('Delivered.');
  expect(await placesAt(gateway)).toEqual(['Quay']);
  expect(gateway.output.stderr).not.toContain('two devices');
});

test('an errand moves from a phone to the gateway, works while the phone is off, and comes back', async () => {
  const gateway = await fieldGateway(['--phone-port', '0', '--visitors', 'root']);
  const { tap, field, switchOff, home } = await joinedPhone(gateway);
  const placeOfErrand = async () => (await gateway.run('agent', 'travellers'))[0][0]?.place;
  await deploy(gateway, 'firmware-bundles/errand');
  await tap('Watch while I am away');
  await field('Keys that start with').fill('roads/');
  await field('For how long').fill('60');
  await tap('Send');
  await expect.poll(placeOfErrand, { timeout: 20_000 }).toBe('gateway');
  await switchOff();
  await gateway.run('space', 'put', 'gateway', 'roads/a3', '"closed"', '--read', '*');

  const phone = await switchOn(home, { name: gateway.name });
  await phone.page.goto(gateway.url);
  await phone.sees('New report');
  await expect
    .poll(() => gateway.run('agent', 'recall', 'errand@phone-anna', '--within', '3s').then(placeOfErrand), {
      timeout: 30_000,
    })
    .toBe('phone-anna');
  await phone.tap('Inbox');
  await phone.sees('errand: roads/a3: "closed"');
});
