import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { ConsoleSite, FLOOD, press, see } from '../support/console.ts';
import { filledVectorTile, pmtilesOf } from '../support/map-files.ts';

/** One red pixel. */
const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC',
  'base64',
);
const [RED, SEA, LAND] = ['255,0,0,255', '211,226,234,255', '243,241,234,255'];

/** The colour at the middle of the first canvas that fits. */
const colourOf = (page, selector) =>
  page
    .locator(selector)
    .first()
    .evaluate((canvas) =>
      canvas
        .getContext('2d')
        .getImageData(canvas.width >> 1, canvas.height >> 1, 1, 1)
        .data.join(),
    );

async function consoleWith(files, ...args) {
  const site = new ConsoleSite();
  for (const [name, contents] of Object.entries(files)) writeFileSync(site.path(name), contents);
  await site.startGateway(...args);
  await site.api.call('POST', 'reports', FLOOD);
  return site.signIn();
}

test('with no map of its own it draws the outline of the world, and overlays that can be switched off', async () => {
  const shelter = {
    type: 'Feature',
    geometry: { type: 'Point', coordinates: [-87.21, 13.3] },
    properties: { name: '<b>School</b>' },
  };
  const page = await consoleWith(
    { 'shelters.geojson': `\ufeff${JSON.stringify(shelter)}` },
    '--overlay',
    'shelters.geojson',
  );
  await expect.poll(() => colourOf(page, '.world canvas')).toBe(LAND);
  await see(page, 'Natural Earth');
  await see(page, '<b>School</b>');
  await page.getByText('Overlays').click();
  await page.getByLabel('shelters').uncheck();
  await page.getByText('School').waitFor({ state: 'detached' });
});

test('it draws a raster PMTiles file, with its credit as text', async () => {
  const metadata = { attribution: '<a href="https://example.org">© Survey</a><img src="https://example.org/x">' };
  const page = await consoleWith(
    { 'a.pmtiles': pmtilesOf(PNG, { type: 'png', maxZoom: 10, metadata }) },
    '--map',
    'a.pmtiles',
  );
  await expect.poll(() => colourOf(page, '.leaflet-tile')).toBe(RED);
  expect(await page.locator('.map-credit').innerHTML()).toMatch(/^© Survey · /);
});

test.each([
  ["Protomaps' layers", 'earth', '226,223,218,255'],
  ['other layers', 'water', SEA],
])('it draws a vector PMTiles file with %s', async (_, layer, colour) => {
  const file = pmtilesOf(filledVectorTile(layer), { type: 'mvt', metadata: { vector_layers: [{ id: layer }] } });
  const page = await consoleWith({ 'a.pmtiles': file }, '--map', 'a.pmtiles');
  await expect.poll(() => colourOf(page, '.leaflet-tile')).toBe(colour);
});

test("it draws a tile server's map through the gateway, and says when that fails without giving its key away", async () => {
  let status = 200;
  const asked = [];
  const server = createServer((request, response) => {
    asked.push(request.url);
    response.writeHead(status).end(PNG);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  const page = await consoleWith({}, '--tiles', `${origin}/{z}/{x}/{y}.png?key=hush`, '--map-credit', 'Our survey');
  await expect.poll(() => colourOf(page, '.leaflet-tile')).toBe(RED);
  await see(page, 'Our survey');
  await expect.poll(() => asked).toContain('/14/4223/7581.png?key=hush');
  status = 500;
  await page.reload();
  expect(await page.locator('.map .problem').innerText()).toBe(`The tile server ${origin} answered 500.`);
});

test('a tile server that never answers holds up no report', async () => {
  let open = 0;
  const server = createServer(() => open++).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const site = await ConsoleSite.open('--tiles', `http://127.0.0.1:${server.address().port}/{z}/{x}/{y}.png`);
  await site.api.call('POST', 'reports', FLOOD);
  const page = await site.signIn();
  await expect.poll(() => open).toBeGreaterThanOrEqual(3);
  await site.api.call('POST', 'reports', { ...FLOOD, place: 'New ford' });
  await see(page, 'New ford');
  expect(open).toBe(3);
});

const isInSight = (locator) =>
  locator.evaluate((element) => {
    const [box, map] = [element, element.closest('.map')].map((each) => each.getBoundingClientRect());
    return box.left >= map.left && box.right <= map.right && box.top >= map.top && box.bottom <= map.bottom;
  });

test('the map follows the reports as they come, across the 180th meridian too, until the user has moved it', async () => {
  const site = await ConsoleSite.open();
  const page = await site.signIn();
  const pin = (number) => page.getByRole('button', { name: `Report ${number}:` });
  const fileAt = (lat, lon) => site.api.call('POST', 'reports', { ...FLOOD, position: { lat, lon } });
  await fileAt(-17, 179.9);
  await pin(1).waitFor();
  await fileAt(-17, -179.9);
  await expect.poll(() => Promise.all([isInSight(pin(1)), isInSight(pin(2))])).toEqual([true, true]);
  const [west, east] = [await pin(1).boundingBox(), await pin(2).boundingBox()];
  expect(east.x - west.x).toBeGreaterThan(300);

  await press(page, 'Zoom out');
  await page.reload();
  await fileAt(-10, 170);
  expect(await isInSight(pin(3))).toBe(false);
  await press(page, 'Show all reports and units');
  await fileAt(5, 160);
  await expect.poll(() => Promise.all([isInSight(pin(3)), isInSight(pin(4))])).toEqual([true, true]);
});

test('an overlay is drawn beside its reports, whichever way its longitudes are counted, and with an empty point', async () => {
  const place = (name, coordinates) => ({
    type: 'Feature',
    geometry: { type: 'Point', coordinates },
    properties: { name },
  });
  const features = [place('Nowhere', []), place('School', [272.79, 13.3])];
  const page = await consoleWith(
    { 'a.json': JSON.stringify({ type: 'FeatureCollection', features }) },
    '--overlay',
    'a.json',
  );
  await page.getByRole('button', { name: 'Report 1:' }).waitFor();
  await expect.poll(() => isInSight(page.getByText('School'))).toBe(true);
});

test('more reports than there may be markers come apart when the user looks closer', async () => {
  const site = await ConsoleSite.open();
  const fileAt = (lat, lon) => site.api.call('POST', 'reports', { ...FLOOD, position: { lat, lon } });
  await fileAt(13.3, -87.2);
  await fileAt(13.35, -87.2);
  for (let round = 0; round < 8; round++) await Promise.all(Array.from({ length: 50 }, () => fileAt(16, -85)));
  const page = await site.signIn();
  await page.getByRole('button', { name: /^2 reports/ }).click();
  await page.getByRole('button', { name: 'Report 1:' }).waitFor();
  await press(page, 'Show all reports and units');
  await page.getByRole('button', { name: /^400 reports/ }).waitFor();
});
