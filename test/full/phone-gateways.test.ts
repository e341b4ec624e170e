import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { fieldGateway } from '../support/field-gateway.ts';
import { joinedPhone, phoneHome, savedOn, switchOn, thumbOn, trusting } from '../support/phone.ts';

const NAME = 'relief.local';
const gatewayAt = (port = '0') => fieldGateway(['--name', NAME, '--phone-port', port]);

/** A phone whose gateway has gone, with one report that it could not deliver. */
async function strandedPhone(first) {
  const phone = await joinedPhone(first);
  await first.kill();
  await phone.sees('Offline');
  await phone.beginWeather('Ford');
  await phone.tap('Send');
  await phone.sees('Turn off mobile data and any VPN');
  await phone.snap('out-of-reach');
  await phone.tap('Done');
  await phone.switchOff();
  return phone.home;
}

test('a code for another gateway is refused, and so is a spent one, but not the fresh one after it', async () => {
  const [gateway, other] = await Promise.all([gatewayAt(), gatewayAt()]);
  const enroll = async (name) => (await gateway.run('enroll', name, '--profile', 'phone'))[0].join;
  const spent = await enroll('bea');
  const bea = await switchOn(phoneHome(gateway.root), { name: NAME });
  await bea.page.goto(spent);
  await bea.tap('Use it in the browser');
  await bea.tap('Join');
  await bea.sees('New report');
  await bea.page.goto(gateway.url + new URL(other.join).hash);
  await bea.sees('That code is for another gateway');
  await bea.switchOff();

  const { page, tap, sees, field, snap } = await switchOn(phoneHome(gateway.root), { name: NAME });
  await page.goto(gateway.url);
  await tap('Use it in the browser');
  await field('paste').fill(other.join);
  await field('Your name').fill('Anna');
  await page.reload();
  expect(await field('Your name').inputValue()).toBe('Anna');
  await tap('Join');
  await sees('That code is for another gateway');
  expect(await page.getByRole('link').getAttribute('href')).toBe(other.join);
  await snap('wrong-code');
  await tap('Back');
  await field('paste').fill(spent);
  await tap('Join');
  await sees('used up');
  await tap('Back');
  await field('paste').fill(await enroll('carl'));
  await sees('see this phone as carl');
  expect(await page.getByRole('alert').count()).toBe(0);
  await tap('Join');
  await sees('New report');
});

test('a phone that was removed does not say that its report goes by itself, even when reopened offline', async () => {
  const gateway = await gatewayAt();
  const { page, tap, sees, beginWeather } = await joinedPhone(gateway);
  await gateway.run('remove', 'phone-anna');
  await sees('This phone has been removed');
  await beginWeather('Ford');
  await tap('Send');
  await sees('turns this device away');
  await gateway.kill();
  await page.reload();
  await sees('turns this device away');
});

test('a phone moves to the gateway that has taken the place of its own, with its reports', async () => {
  const first = await gatewayAt();
  const home = await strandedPhone(first);
  const second = await gatewayAt(first.port);
  const { page, tap, sees, field, snap, beginWeather } = await switchOn(trusting(home, second), { name: NAME });
  await page.goto(first.url);
  await sees("has taken this one's place");
  await beginWeather('Dyke');
  await tap('Back');
  await field('paste').fill(second.join);
  await tap('Move to that gateway');
  await sees('Send or discard the drafts first');
  await snap('moving');
  await tap('Dyke');
  await tap('Send');
  await sees('Not delivered');
  await tap('Done');
  page.once('dialog', (dialog) => dialog.accept());
  await tap('Move to that gateway');
  await sees('see this phone as phone-anna');
  await snap('carrying');
  await tap('Join');
  await sees('New report');
  await expect
    .poll(() => second.run('reports'), { timeout: 20_000 })
    .toMatchObject(['Ford', 'Dyke'].map((place) => ({ place, device: 'phone-anna', position: { lat: 38.72225 } })));
  await second.run('reports', 'ack', '2');
  await tap('Dyke');
  await sees('Acknowledged by the coordinator.');
  await snap('handed-over');
});

test("a file of reports counts once, through the new gateway's app and through the command", async () => {
  const [first, second] = await Promise.all([gatewayAt(), gatewayAt()]);
  const home = trusting(await strandedPhone(first), second);
  const old = await switchOn(home, { name: NAME });
  await old.page.goto(first.url);
  await old.tap('Phone');
  await old.field('paste').fill(second.join);
  await old.sees('It has its own app');
  await old.snap('elsewhere');
  await old.tap('Save undelivered reports');
  const file = await savedOn(home);

  const fresh = thumbOn(await old.page.context().newPage());
  await fresh.join(await old.page.getByRole('link').getAttribute('href'));
  await fresh.tap('Phone');
  const picker = fresh.page.getByLabel('Send reports from a file');
  await picker.setInputFiles('package.json');
  await fresh.sees('not a whole file of reports');
  await picker.setInputFiles(file);
  await fresh.sees('Reports added to the outbox: 1.');
  await picker.setInputFiles(file);
  await fresh.sees('has all of those already');
  await fresh.tap('Outbox');
  await fresh.sees(/^delivered$/);
  expect(await second.run('reports', 'import', file)).toEqual([{ added: 0, known: 1 }]);
  expect(await second.run('reports')).toMatchObject([{ place: 'Ford', device: 'phone-anna' }]);
});

/** In a page: makes the app's database, from each of its stores' keys and values. */
function createDatabase(stores) {
  const request = indexedDB.open('midge', 1);
  request.onupgradeneeded = () => {
    for (const [name, rows] of Object.entries(stores)) {
      const store = request.result.createObjectStore(name);
      for (const [key, value] of rows) store.put(Array.isArray(value) ? Uint8Array.from(value) : value, key);
    }
  };
  return new Promise((resolve) => request.addEventListener('success', () => resolve(request.result.close())));
}

test('the store of a 0.1.0 phone opens with its inbox, its draft and its unsent report', async () => {
  const gateway = await gatewayAt();
  const { page, tap, sees, field } = await switchOn(phoneHome(gateway.root), { name: NAME });
  await page.route('**/blank', (route) => route.fulfill({ contentType: 'text/html', body: '<p>' }), { times: 1 });
  await page.goto(`${gateway.url}blank`);
  await page.evaluate(createDatabase, JSON.parse(gunzipSync(readFileSync('test/fixtures/0.1.0/phone.json.gz'))));
  await page.goto(gateway.join);
  await tap('Inbox');
  await sees('Boats in 20 min');
  await tap('Outbox');
  await sees(/^delivered$/);
  await sees(/^queued$/);
  await tap('Report');
  await tap('Half done');
  expect(await field('Wind').inputValue()).toBe('80,5');
  await tap('Send');
  await sees('Not delivered');
  await tap('Done');

  page.once('dialog', (dialog) => dialog.accept());
  await tap('Move to that gateway');
  await tap('Join');
  await expect
    .poll(() => gateway.run('reports'))
    .toMatchObject([
      { place: 'Mill', notes: 'المياه ترتفع', observedAt: '2026-12-30T08:00:00.000Z' },
      { place: 'Half done', details: { windKmh: 80.5 }, observedAt: '2026-12-30T09:30:00.000Z' },
    ]);
});
