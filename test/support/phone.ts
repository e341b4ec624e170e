import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { browserType, isFirefox, launchOptions } from './browsers.ts';
import { scratch } from './command.ts';
import { program } from './programs.ts';

export const HERE = { latitude: 38.722252, longitude: -9.139337, accuracy: 8 };

/** The storage of a phone that has been told to trust one certificate authority, or none. */
export function phoneHome(root) {
  const home = scratch();
  mkdirSync(trustStoreIn(home), { recursive: true });
  certutil(home, ['-N', '--empty-password']);
  return root ? trusting(home, { root }) : home;
}

/** Has a phone that is switched off trust a gateway's certificate authority. */
export function trusting(home, { root }) {
  certutil(home, ['-A', '-a', '-n', root.fingerprint, '-t', 'C,,'], root.toString());
  return home;
}

const trustStoreIn = (home) => join(home, isFirefox ? 'profile' : '.pki/nssdb');
const certutil = (home, args, input) =>
  execFileSync(program('certutil', 'libnss3-tools'), ['-d', `sql:${trustStoreIn(home)}`, ...args], { input });

/** A browser at a phone's size. It finds `name` at `address`, and no other host. */
export async function switchOn(home, { name, address = '127.0.0.1', args = [], ...options }) {
  const context = await browserType.launchPersistentContext(join(home, 'profile'), {
    ...launchOptions(),
    env: { ...process.env, HOME: home },
    args: isFirefox
      ? []
      : ['--no-proxy-server', `--host-resolver-rules=MAP ${name} ${address}, MAP * ~NOTFOUND`, ...args],
    // A position that has not been granted is denied with no prompt, as in Chromium.
    firefoxUserPrefs: { 'network.proxy.type': 0, 'network.dns.forceResolve': address, 'permissions.default.geo': 2 },
    downloadsPath: join(home, 'downloads'),
    viewport: { width: 390, height: 780 },
    deviceScaleFactor: 2,
    isMobile: true,
    hasTouch: true,
    geolocation: HERE,
    permissions: ['geolocation'],
    ...options,
  });
  context.setDefaultTimeout(20_000);
  const faults = [];
  context.on('weberror', (event) => {
    const { stack } = event.error();
    // Firefox gives its own note of a failed WebSocket as the page's error.
    if (!stack.includes('establish a connection to the server at wss:')) faults.push(stack);
  });
  context.on('console', (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return thumbOn(context.pages()[0]);
}

/** In a page: what sticks out at the side, and each word of ordinary length that is broken over two lines. */
function layoutFaults() {
  const boxes = [document.documentElement, ...document.querySelectorAll('header, main, footer, button, .field-option')];
  const faults = boxes
    .filter((box) => box.scrollWidth > box.clientWidth + 1)
    .map((box) => `too wide: ${box.textContent.slice(0, 40)}`);
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const { 0: word, index } of texts.currentNode.data.matchAll(/\b[a-z]{2,12}\b/gi)) {
      const range = new Range();
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + word.length);
      if (new Set([...range.getClientRects()].map(({ top }) => top)).size > 1) faults.push(`broken: ${word}`);
    }
  }
  return faults;
}

/** What a user does with a page. Set SCREENSHOTS to a folder to see what `snap` saw. */
export function thumbOn(page) {
  // In Firefox, Playwright's `tap` does nothing, and does not say so.
  const touch = (target) => (isFirefox ? target.click() : target.tap());
  const tap = (name) => touch(page.getByRole('button', { name }).first());
  const sees = (text) => page.getByText(text).first().waitFor();
  const field = (name) => page.getByRole('textbox', { name });
  const pick = (name) => touch(page.locator('label', { hasText: name }).first());
  return {
    page,
    touch,
    tap,
    sees,
    field,
    pick,
    switchOff: () => page.context().close(),
    async join(url, name = 'anna') {
      await page.goto(url);
      await tap('Use it in the browser');
      await field('Your name').fill(name);
      await tap('Join');
      await sees('New report');
      await page.evaluate(() => navigator.serviceWorker.ready.then(() => undefined));
    },
    /** Installs the app that is at `url`, and opens it in its own window. */
    async install(url) {
      const devTools = await page.context().newCDPSession(page);
      await devTools.send('PWA.install', { manifestId: url, installUrlOrBundleUrl: url });
      await devTools.send('PWA.changeAppUserSettings', { manifestId: url, displayMode: 'standalone' });
      const [app] = await Promise.all([
        page.context().waitForEvent('page'),
        devTools.send('PWA.launch', { manifestId: url }),
      ]);
      return thumbOn(app);
    },
    async beginWeather(place) {
      await tap(/^Weather$/);
      await pick('High');
      await field('Place').fill(place);
      await sees('From this phone');
    },
    async snap(name) {
      for (const scale of [2, 1]) {
        await page.evaluate(
          (size) => document.documentElement.style.setProperty('font-size', size),
          scale > 1 ? '36px' : '',
        );
        if (process.env.SCREENSHOTS)
          await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${scale}.png`) });
        expect.soft(await page.evaluate(layoutFaults), `${name}, with text at ${scale} times its size`).toEqual([]);
      }
    },
  };
}

/** The file that a phone has saved. Playwright has no event for it in Firefox, where it is empty until it is whole. */
export async function savedOn(home) {
  const folder = join(home, 'downloads');
  const saved = () =>
    readdirSync(folder)
      .map((name) => join(folder, name))
      .find((file) => !/\.(part|crdownload)$/.test(file) && statSync(file).size > 0);
  await expect.poll(saved).toBeDefined();
  return saved();
}

export async function joinedPhone(gateway, options = {}) {
  const home = phoneHome(gateway.root);
  const phone = await switchOn(home, { name: gateway.name, ...options });
  await phone.join(gateway.join);
  return { ...phone, home };
}
