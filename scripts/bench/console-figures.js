// The console in a real browser, timed by the page's own clock.

import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';
import { consoleLink } from '../../cli/api/console-link.ts';

/** From the navigation to a sign-in link, with an empty cache, and from entering a search: until all of it is drawn. */
export async function timeConsole(fleet, stored) {
  const executablePath = execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  const browser = await chromium.launch({ executablePath });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, locale: 'en' });
    const { code } = await fleet.post('console/links', {});
    await page.goto(consoleLink(fleet.url, code), { waitUntil: 'commit' });
    const open = await page.evaluate(untilDrawn, { total: stored, newest: stored - 1 });
    const start = await page.evaluate(() => performance.now());
    await page.getByLabel('Search reports').fill(`marker ${stored - 1}`);
    return { open, search: (await page.evaluate(untilDrawn, { total: 1, newest: stored - 1 })) - start };
  } finally {
    await browser.close();
  }
}

/** Runs in the page. The list, the count, the world's outline, and markers that add up to every report. */
async function untilDrawn({ total, newest }) {
  const frame = () => new Promise(requestAnimationFrame);
  const textOf = (selector) => document.querySelector(selector)?.textContent ?? '';
  const countIn = (text) => Number(/^[\d,]+/.exec(text)?.[0].replaceAll(',', '') ?? 1);
  const pinned = () => [...document.querySelectorAll('.pin')].reduce((sum, pin) => sum + countIn(pin.ariaLabel), 0);
  const isDrawn = () =>
    textOf('.entries .notes').includes(`marker ${newest}`) &&
    countIn(textOf('.summary strong')) === total &&
    document.querySelector('.world canvas') &&
    pinned() === total;
  for (const end = performance.now() + 30_000; !isDrawn(); await frame())
    if (performance.now() > end) throw new Error('The list, the count or the map is wrong.');
  await frame();
  return performance.now();
}
