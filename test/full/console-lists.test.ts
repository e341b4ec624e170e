import { copyFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { launch, MIDGE } from '../support/command.ts';
import { ConsoleSite, follow, pointAt, see, visit } from '../support/console.ts';

const names = (page) => page.locator('tbody td:first-child > a').allInnerTexts();
const note = (site, content) =>
  site.api.call('POST', 'messages', { message: { performative: 'inform', receivers: ['ops@gateway'], content } });

test('rows of devices, agents and the trace hold still under the pointer, and catch up when it leaves', async () => {
  const site = await ConsoleSite.open();
  const page = await site.signIn();
  const lists = {
    devices: { add: (name) => site.token(name), rows: page.locator('tbody tr') },
    agents: { add: (name) => site.deploy('gateway', undefined, { name }), rows: page.locator('tbody tr') },
    trace: { add: (name) => note(site, name), rows: page.locator('.trace summary') },
  };
  for (const [place, { add, rows }] of Object.entries(lists)) {
    await add('seen');
    await visit(page, place);
    const seen = rows.filter({ hasText: 'seen' });
    await pointAt(seen);
    const box = await seen.boundingBox();
    await add('fresh');
    await see(page, 'Show 1 new');
    expect([(await seen.boundingBox()).y, await rows.count()], place).toEqual([box.y, 1]);
    await page.mouse.move(0, 0);
    await see(rows, 'fresh');
  }
});

test('a row that goes keeps its place under the pointer', async () => {
  const site = await ConsoleSite.open();
  for (const name of ['a', 'b', 'c']) await site.token(name);
  const page = await site.signIn();
  await follow(page, 'Devices');
  await pointAt(page.getByRole('link', { name: 'b', exact: true }));
  await site.api.call('DELETE', 'devices/a');
  await page.locator('tr.gone').waitFor();
  await page.mouse.down();
  await page.mouse.up();
  await page.getByRole('heading', { name: 'b', exact: true }).waitFor();
});

test('a tap that comes as the rows move opens nothing, and the next one does', async () => {
  const site = await ConsoleSite.open();
  await site.token('b');
  const page = await site.signIn();
  await follow(page, 'Devices');
  await see(page.locator('tbody'), 'b');
  // In the page, so that no busy machine comes between the move and the tap.
  await page.evaluate(() => {
    const rows = document.querySelector('tbody');
    new MutationObserver(() => {
      const link = rows.querySelector('a');
      link.dispatchEvent(new PointerEvent('pointerdown', { bubbles: true, pointerType: 'touch' }));
      globalThis.wasFollowed = link.dispatchEvent(new MouseEvent('click', { bubbles: true, cancelable: true }));
    }).observe(rows, { childList: true });
  });
  await site.token('a');
  await expect.poll(() => page.evaluate(() => globalThis.wasFollowed)).toBe(false);
  await page.getByRole('link', { name: 'a', exact: true }).click();
  await page.getByRole('heading', { name: 'a', exact: true }).waitFor();
});

test('devices in trouble come first, and the search and the order outlast a look at other pages', async () => {
  const site = await ConsoleSite.open();
  const [, last] = await Promise.all(['n-1', 'n-10'].map((name) => site.simulate(name, '--profile', 'pi')));
  await site.token('n-2');
  await last.kill('SIGTERM');
  const page = await site.signIn();
  await follow(page, 'Devices');
  await expect.poll(() => names(page)).toEqual(['n-10', 'n-2', 'n-1']);
  await page.getByLabel('Order').selectOption('name');
  await expect.poll(() => names(page)).toEqual(['n-1', 'n-2', 'n-10']);
  await page.getByLabel('Search devices').fill('n-1');
  await expect.poll(() => names(page)).toEqual(['n-1']);

  const settings = async () => [
    await page.getByLabel('Search devices').inputValue(),
    await page.getByLabel('Order').inputValue(),
  ];
  await follow(page, 'n-1');
  await page.locator('.back').click();
  expect(await settings()).toEqual(['n-1', 'name']);
  await follow(page, 'Trace');
  await page.reload();
  await follow(page, 'Devices');
  expect(await settings()).toEqual(['n-1', 'name']);
});

test('the trace has pages, and is searched by content', async () => {
  const site = await ConsoleSite.open();
  await note(site, { action: 'flush', args: 'the oldest' });
  await Promise.all(Array.from({ length: 204 }, (_, index) => note(site, index)));
  const page = await site.signIn();
  const count = () => page.locator('.trace summary').count();
  await follow(page, 'Trace');
  await expect.poll(count).toBe(200);
  await follow(page, 'Older');
  await expect.poll(count).toBe(5);
  await follow(page, 'Newest');
  await expect.poll(count).toBe(200);
  await page.getByLabel('Address, action or content').fill('flush oldest');
  await expect.poll(count).toBe(1);
});

test('the command on each empty page works as it is typed, and fills that page', async () => {
  const site = await ConsoleSite.open();
  copyFileSync(site.path('key'), site.path('fleet.key'));
  const page = await site.signIn();
  async function typeCommandOf(place) {
    await visit(page, place);
    await page.reload();
    const command = await page.locator('.empty > code').innerText();
    const script = `midge() { '${process.execPath}' '${MIDGE}' "$@"; }; ${command}`;
    const { code, stderr } = await launch('sh', ['-c', script], { cwd: site.home, env: { HOME: site.home } }).closed;
    expect(code, `${command}: ${stderr}`).toBe(0);
    await page.locator('.empty').waitFor({ state: 'detached' });
  }
  for (const place of ['trace', 'agents', 'devices']) await typeCommandOf(place);
  rmSync(site.path('counter'), { recursive: true });
  await site.api.call('DELETE', 'devices/pi-1');
  await site.simulate('pi', '--profile', 'pi');
  for (const place of ['devices/pi', 'telemetry']) await typeCommandOf(place);
}, 120_000);
