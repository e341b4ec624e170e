import { appendFileSync, cpSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import encodeQR from 'qr';
import { expect, test } from 'vitest';
import { formatJoinToken, parseJoinToken } from '../../runtime/link/join-token.ts';
import { buildServiceWorker } from '../../scripts/build-phone.js';
import { isFirefox } from '../support/browsers.ts';
import { scratch } from '../support/command.ts';
import { fieldGateway } from '../support/field-gateway.ts';
import { joinedPhone, phoneHome, switchOn } from '../support/phone.ts';

const devicesAt = async (gateway) => (await gateway.run('ls'))[0].devices;

/** A film of a QR code, for Chromium to take as its camera. */
function cameraOn(text) {
  const rows = encodeQR(text, 'raw', { ecc: 'low', scale: 6, border: 44 });
  const light = Buffer.from(rows.flat().map((isDark) => (isDark ? 20 : 235)));
  const header = `YUV4MPEG2 W${rows.length} H${rows.length} F10:1 Ip A1:1 C420jpeg\nFRAME\n`;
  const file = join(scratch(), 'camera.y4m');
  writeFileSync(file, Buffer.concat([Buffer.from(header), light, Buffer.alloc(light.length / 2, 128)]));
  return ['--use-fake-device-for-media-stream', `--use-file-for-fake-video-capture=${file}`];
}

test('the app is installable, and joins only once it has been opened as an app', async ({ skip }) => {
  skip(isFirefox, 'installing takes DevTools calls');
  const gateway = await fieldGateway();
  const browser = await switchOn(phoneHome(gateway.root), { name: gateway.name, permissions: undefined });
  await browser.page.goto(gateway.setup.url);
  await browser.snap('setup');
  await browser.page.goto(gateway.join);
  await browser.sees('Install Midge');
  const devTools = await browser.page.context().newCDPSession(browser.page);
  expect(await devTools.send('Page.getInstallabilityErrors')).toEqual({ installabilityErrors: [] });
  expect(browser.page.url()).toBe(gateway.url);
  await browser.snap('install');
  expect(await devicesAt(gateway)).toEqual([]);

  const app = await browser.install(gateway.url);
  await app.field('Your name').fill('李');
  await app.tap('Join');
  await app.sees('Use letters from A to Z');
  await app.field('Your name').fill(' José M. ');
  await app.snap('naming');
  await app.tap('Join');
  await app.sees('New report');
  expect(await devicesAt(gateway)).toMatchObject([
    { name: 'phone-jose-m', profile: 'phone', labels: { kind: 'phone' } },
  ]);
  await app.tap('Phone');
  await app.sees('Kept until you erase it');
});

test('an installed app that has its own storage scans the code, and is told if its name is taken', async ({ skip }) => {
  skip(isFirefox, 'installing takes DevTools calls, and its fake camera plays no file');
  const gateway = await fieldGateway();
  await (await joinedPhone(gateway)).switchOff();
  const withCamera = { name: gateway.name, args: cameraOn(gateway.join), permissions: ['camera'] };
  const app = await (await switchOn(phoneHome(gateway.root), withCamera)).install(gateway.url);
  await app.field('paste').fill(gateway.setup.url);
  await app.sees('That is not a whole join code');
  await app.snap('scan');
  await app.tap('Scan the code');
  await app.field('Your name').fill('Anna');
  await app.tap('Join');
  await app.sees('Another phone has that name');
  await app.field('Your name').fill('Bea');
  await app.tap('Join');
  await app.sees('New report');
  expect((await devicesAt(gateway)).map(({ name }) => name)).toEqual(['phone-anna', 'phone-bea']);
});

test('tapping Join again and again makes one device, and no seeming clone', async () => {
  const gateway = await fieldGateway();
  const [{ join: url }] = await gateway.run('enroll', 'anna', '--profile', 'phone');
  const { page, tap, sees, beginWeather } = await switchOn(phoneHome(gateway.root), { name: gateway.name });
  await page.goto(url);
  await tap('Use it in the browser');
  await page.getByRole('button', { name: 'Join' }).evaluate((button) => {
    for (const delay of [0, 25, 50]) setTimeout(() => button.click(), delay);
  });
  await beginWeather('Quay');
  await tap('Send');
  await sees('Delivered.');
  expect(gateway.output.stderr).not.toContain('two devices');
});

test('a phone refuses a bundle that its own pinned key did not sign, whatever the gateway trusts', async () => {
  const gateway = await fieldGateway();
  const token = parseJoinToken(new URL(gateway.join).hash.slice(1));
  const phone = await switchOn(phoneHome(gateway.root), { name: gateway.name });
  await phone.page.goto(`${gateway.url}#${formatJoinToken({ ...token, rootKey: new Uint8Array(32).fill(7) })}`);
  await phone.tap('Use it in the browser');
  await phone.tap('Join');
  await expect
    .poll(() => gateway.run('rollout', 'status', '1').then(JSON.stringify, String))
    .toMatch(/signed by unknown key/);
  await phone.sees('No forms yet');
});

test('a phone that was removed joins again with its unsent report, and one that is erased starts afresh', async () => {
  const gateway = await fieldGateway();
  const { page, tap, sees, field, snap, beginWeather } = await joinedPhone(gateway);
  await gateway.run('remove', 'phone-anna');
  await sees('This phone has been removed');
  await beginWeather('Ford');
  await tap('Send');
  await tap('Done');
  await sees('This phone has been removed');
  await snap('removed');
  const codeFor = async (name) => (await gateway.run('enroll', name, '--profile', 'phone'))[0].join;
  await field('paste').fill(await codeFor('eva'));
  await sees('That code is for eva, and this phone is phone-anna.');
  await field('paste').fill(await codeFor('phone-anna'));
  await tap('Join again');
  await tap('Outbox');
  await sees('delivered');
  expect(await gateway.run('reports')).toMatchObject([{ place: 'Ford' }]);

  page.once('dialog', (dialog) => dialog.accept());
  await tap('Phone');
  await tap('Erase this phone');
  await sees('Install Midge');
});

test('without the certificate, the browser refuses the page, and the app warns if it will not open offline', async () => {
  const { name, url, kill } = await fieldGateway();
  const { page, sees } = await switchOn(phoneHome(), { name });
  await expect(page.goto(url)).rejects.toThrow(/ERR_CERT_AUTHORITY_INVALID|SEC_ERROR_UNKNOWN_ISSUER/);
  await page.getByRole('button', { name: 'Advanced' }).click();
  await page.getByRole(isFirefox ? 'button' : 'link', { name: 'Proceed to' }).click();
  if (!isFirefox) return sees('This app will not open offline');

  // Firefox keeps an offline copy for a site that its user has made an exception for.
  await sees('Install Midge');
  await page.evaluate(() => navigator.serviceWorker.ready.then(() => undefined));
  await kill();
  await page.reload();
  await sees('Install Midge');
  expect(await page.getByRole('alert').count()).toBe(0);
});

test("a phone takes the gateway's new release whole, and not while a form is open", async () => {
  const installed = scratch();
  for (const part of ['dist', 'firmware-bundles', 'package.json'])
    cpSync(part, join(installed, part), { recursive: true });
  symlinkSync(resolve('node_modules'), join(installed, 'node_modules'));
  const [command, app] = [join(installed, 'dist/midge.js'), join(installed, 'dist/web/phone')];
  const first = await fieldGateway(undefined, undefined, command);
  const { page, tap, sees, beginWeather } = await joinedPhone(first);
  // The new Worker shows itself by a lock, since Playwright cannot look into Firefox's Workers.
  const locksHeld = () => page.evaluate(async () => (await navigator.locks.query()).held.map(({ name }) => name));
  await beginWeather('Dyke');

  await first.kill();
  await sees('Offline');
  appendFileSync(join(app, 'worker.js'), '\nnavigator.locks.request("new", () => new Promise(() => {}));');
  await buildServiceWorker(app);
  const fetched = page.evaluate(
    () => new Promise((resolve) => navigator.serviceWorker.addEventListener('controllerchange', () => resolve())),
  );
  const second = await fieldGateway([], first.data, command);
  await fetched;
  await second.kill();
  await sees('Offline');
  expect(await locksHeld()).toEqual(['midge node']);
  await tap('Back');
  await expect.poll(locksHeld).toContain('new');
  await sees('Dyke');
  expect(await page.evaluate(() => caches.keys())).toHaveLength(1);
});
