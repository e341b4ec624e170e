import { mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { makeConsoleLink } from '../../cli/api/console-link.ts';
import { browserType, isFirefox, launchOptions } from './browsers.ts';
import { freePort, Site } from './site.ts';

export const FLOOD = { kind: 'flood', severity: 'high', place: 'Old ford', position: { lat: 13.3, lon: -87.2 } };

/** A real gateway, which keeps its port when it is started again, and a browser for its console. */
export class ConsoleSite extends Site {
  static async open(...args) {
    const site = new ConsoleSite();
    await site.startGateway(...args);
    return site;
  }

  async startGateway(...args) {
    this.port ??= String(await freePort());
    this.process = await this.gateway('--port', this.port, ...args);
  }

  async simulate(name, ...args) {
    const device = this.start('sim', name, ...args);
    await device.printed(/is connected/);
    return device;
  }

  deployShipped(name, to, ...args) {
    return this.say('deploy', `${process.cwd()}/firmware-bundles/${name}`, '--to', to, ...args);
  }

  fileOn(device, report) {
    return this.call('sitrep', 'file', report, undefined, this.apiOf(device));
  }

  /** A new browser. The test fails if a page throws, breaks its policy, or asks anybody but the gateway for anything. */
  async browse(options = {}) {
    this.downloads = mkdtempSync(this.path('downloads-'));
    const browser = await browserType.launch({ ...launchOptions(), downloadsPath: this.downloads });
    const page = await (await browser.newContext({ locale: 'en-GB', ...options })).newPage();
    const faults = [];
    this.requests = [];
    page.setDefaultTimeout(20_000);
    page.on('pageerror', (error) => faults.push(error.stack));
    page.on('console', (line) => line.text().includes('Content Security') && faults.push(line.text()));
    page.on('request', (request) => {
      this.requests.push(request);
      if (new URL(request.url()).origin !== this.addresses.url) faults.push(request.url());
    });
    onTestFinished(async () => {
      await browser.close();
      expect(faults).toEqual([]);
    });
    return page;
  }

  /** The name and the text of the one file that an action saves. */
  async savedBy(page, act) {
    if (!isFirefox) {
      const [download] = await Promise.all([page.waitForEvent('download'), act()]);
      return { name: download.suggestedFilename(), text: readFileSync(await download.path(), 'utf8') };
    }
    // Playwright has no event for a blob that Firefox saves. The file is empty until all of it has come.
    await act();
    const saved = () =>
      readdirSync(this.downloads)
        .filter((name) => !name.endsWith('.part'))
        .map((name) => ({ name, text: readFileSync(join(this.downloads, name), 'utf8') }))
        .find(({ text }) => text);
    await expect.poll(saved).toBeDefined();
    return saved();
  }

  async signIn(options, api = this.api) {
    const page = await this.browse(options);
    await page.goto(await makeConsoleLink(api));
    await page.getByRole('navigation').waitFor();
    return page;
  }
}

export const card = (page, name) => page.getByRole('region', { name });
export const see = (scope, text) => scope.getByText(text).first().waitFor();
export const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();

export async function follow(scope, name) {
  await scope.getByRole('link', { name }).first().click();
  await redrawn(scope.page?.() ?? scope);
}

export async function visit(page, place) {
  await page.goto(new URL(`#/${place}`, page.url()).href);
  await redrawn(page);
}

/** The console redraws a moment after its address changes. Until then, a test would match text on the page before. */
const redrawn = (page) =>
  page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));

/** The next change reaches the gateway, and its answer waits until the returned function passes it on or loses it. */
export async function holdNextAnswer(page) {
  await page.evaluate(() => {
    const send = fetch;
    const fate = new Promise((resolve) => Object.assign(globalThis, { settleAnswer: resolve }));
    globalThis.fetch = async (address, request) => {
      if (request.method === 'GET') return send(address, request);
      globalThis.fetch = send;
      const response = await send(address, request);
      if ((await fate) === 'lose') throw new TypeError('Failed to fetch');
      return response;
    };
  });
  return (fate = 'pass') => page.evaluate((fate) => settleAnswer(fate), fate);
}

export const loseNextAnswer = async (page) => (await holdNextAnswer(page))('lose');

/** The pointer comes to rest on an element. */
export async function pointAt(locator) {
  await locator.hover();
  await locator.hover({ position: { x: 3, y: 3 } });
}
