import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openMapSources } from '../../gateway/features/maps/sources.ts';
import { scratch } from '../support/command.ts';
import { pmtilesOf } from '../support/map-files.ts';

function fileWith(contents) {
  const path = join(scratch(), 'given');
  writeFileSync(path, contents);
  return path;
}

const archive = pmtilesOf(Buffer.from('a tile'), { type: 'png', maxZoom: 3 });
const overlay = (json) => ({ overlay: [fileWith(JSON.stringify(json))] });

const POINT = { type: 'Point', coordinates: [1, 2] };
const EMPTY = { type: 'Point', coordinates: [] };
const named = (name) => ({ type: 'name', properties: { name } });
const collection = (...geometries) => ({ type: 'GeometryCollection', geometries });
const pointsAt = (lons) => lons.map((lon, place) => [lon, place % (lons.length - 1)]);
const ring = (...lons) => ({ type: 'Polygon', coordinates: [pointsAt(lons)] });

test.each([
  ['an empty point', EMPTY, null],
  ['an empty part', { type: 'MultiPoint', coordinates: [[], [1, 2]] }, { type: 'MultiPoint', coordinates: [[1, 2]] }],
  ['an empty polygon', { type: 'MultiPolygon', coordinates: [[[]]] }, null],
  ['nested collections', collection(EMPTY, collection(POINT), collection()), collection(collection(POINT))],
  ['a ring across the 180th meridian', ring(179, -179, -178, 179), ring(179, 181, 182, 179)],
  ['a ring round the world', ring(-180, 180, 180, -180, -180), ring(-180, 180, 180, -180, -180)],
  ['a ring round a pole', ring(-170, -50, 50, 170, -170), ring(-170, -50, 50, 170, -170)],
])('an overlay with %s is served as it can be drawn', async (_, geometry, drawn) => {
  const feature = { type: 'Feature', geometry, properties: { name: 'A' } };
  const crs = named('urn:ogc:def:crs:OGC:1.3:CRS84');
  const { overlays } = await openMapSources(overlay({ type: 'FeatureCollection', crs, features: [feature] }));
  expect(JSON.parse(overlays[0].text).features).toEqual([{ ...feature, geometry: drawn }]);
});

test('an overlay may have an id that is too long to be an exact number', async () => {
  const file = fileWith(
    `{"type":"Feature","geometry":${JSON.stringify(POINT)},"properties":{"id":12345678901234567891}}`,
  );
  expect(JSON.parse((await openMapSources({ overlay: [file] })).overlays[0].text).features).toMatchObject([
    { geometry: POINT },
  ]);
});

test('a PMTiles file gives its tiles, and none past its depth', async () => {
  const atlas = await openMapSources({ map: fileWith(archive) });
  expect(String(Buffer.from(await atlas.tiles.read(3, 7, 7)))).toBe('a tile');
  expect(await atlas.tiles.read(4, 0, 0)).toBeUndefined();
  await atlas.close();
});

test.each([
  [() => ({ map: join(scratch(), 'none') }), /cannot read .*no such file/],
  [() => ({ map: fileWith('SQLite format 3\0') }), /is not a PMTiles file.*pmtiles convert/],
  [() => ({ map: fileWith(archive.subarray(0, -1)) }), /is cut short/],
  [() => ({ map: 'http://127.0.0.1/a.pmtiles' }), /use --tiles/],
  [() => ({ tiles: 'http://127.0.0.1/{z}/{x}.png?key=hush' }), /has \{z\}, \{x\} and \{y\}(?!.*hush)/],
  [() => overlay({ type: 'Point', coordinates: [478_000, 1_470_000] }), /given: "coordinates" is wrong.*WGS 84/],
  [() => overlay({ type: 'Point', coordinates: [14.6, 121] }), /the latitude seems to come first/],
  [() => overlay({ type: 'Point', coordinates: [14.6] }), /there is only one number/],
  [() => overlay({ type: 'LineString', coordinates: [[1, 2]] }), /2 or more positions for a line/],
  [() => overlay({ ...POINT, crs: named('urn:ogc:def:crs:EPSG::4807') }), /the layer is in urn.*4807. Export/],
  [() => overlay({ type: 'Topology' }), /expected GeoJSON/],
  [() => ({ overlay: [fileWith('<kml/>')] }), /given: /],
])('a bad map or overlay is refused with its cause (%#)', async (options, cause) => {
  await expect(openMapSources(options())).rejects.toMatchObject({
    name: 'MidgeError',
    message: expect.stringMatching(cause),
  });
});
