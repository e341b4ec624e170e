import { expect, onTestFinished } from 'vitest';
import { makeConsoleLink } from '../../cli/console-link.ts';
import { launchBrowser } from './browsers.ts';
import { freePort, Site } from './site.ts';

export const FLOOD = { kind: 'flood', severity: 'high', place: 'Old ford', position: { lat: 13.3, lon: -87.2 } };

/** A real gateway, which keeps its port when it is started again, and a browser for its console. */
export class Desk extends Site {
  static async open(...args) {
    const desk = new Desk();
    await desk.startGateway(...args);
    return desk;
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
    const browser = await launchBrowser();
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
export const follow = (scope, name) => scope.getByRole('link', { name }).first().click();
export const visit = (page, place) => page.goto(new URL(`#/${place}`, page.url()).href);

/** The next change reaches the gateway, and its answer is lost on the way back. */
export const loseNextAnswer = (page) =>
  page.evaluate(() => {
    const send = fetch;
    globalThis.fetch = async (address, request) => {
      if (request.method === 'GET') return send(address, request);
      globalThis.fetch = send;
      await send(address, request);
      throw new TypeError('Failed to fetch');
    };
  });

/** The pointer comes to rest on an element. */
export async function pointAt(locator) {
  await locator.hover();
  await locator.hover({ position: { x: 3, y: 3 } });
}
