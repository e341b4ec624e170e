import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openAtlas } from '../../gateway/maps/atlas.ts';
import { scratch } from '../support/command.ts';
import { pmtilesOf } from '../support/map-files.ts';

function fileWith(contents) {
  const path = join(scratch(), 'given');
  writeFileSync(path, contents);
  return path;
}

const archive = pmtilesOf(Buffer.from('a tile'), { type: 'png', maxZoom: 3 });
const overlay = (json) => ({ overlay: [fileWith(JSON.stringify(json))] });

test('a PMTiles file gives its tiles, and none past its depth', async () => {
  const atlas = await openAtlas({ map: fileWith(archive) });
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
  [() => overlay({ type: 'Topology' }), /expected GeoJSON/],
  [() => ({ overlay: [fileWith('<kml/>')] }), /given: /],
])('a bad map or overlay is refused with its cause (%#)', async (options, cause) => {
  await expect(openAtlas(options())).rejects.toMatchObject({
    name: 'MidgeError',
    message: expect.stringMatching(cause),
  });
});
