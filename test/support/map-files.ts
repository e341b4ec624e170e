import { gzipSync } from 'node:zlib';

function varint(number) {
  return number < 128 ? [number] : [(number % 128) + 128, ...varint(Math.floor(number / 128))];
}

/** A PMTiles file (version 3, sections 3 and 4) that has the same tile everywhere, down to `maxZoom`. */
export function pmtilesOf(tile, { type, maxZoom = 14, metadata = {} }) {
  const tileCount = (4 ** (maxZoom + 1) - 1) / 3;
  const data = gzipSync(tile);
  // One entry: its first tile's id, its run, its length, and its offset plus one.
  const directory = gzipSync(Buffer.from([1, 0, tileCount, data.length, 1].flatMap(varint)));
  const json = gzipSync(JSON.stringify(metadata));
  const header = Buffer.alloc(127);
  header.write('PMTiles\x03');
  let offset = header.length;
  for (const [index, { length }] of [directory, json, [], data].entries()) {
    header.writeBigUInt64LE(BigInt(offset), 8 + 16 * index);
    header.writeBigUInt64LE(BigInt(length), 16 + 16 * index);
    offset += length;
  }
  const GZIP = 2;
  header.set([1, GZIP, GZIP, { mvt: 1, png: 2 }[type], 0, maxZoom], 96);
  return Buffer.concat([header, directory, json, data]);
}

/** A vector tile (MVT 2.1, section 4) that one polygon of one layer fills. */
export function filledVectorTile(layer) {
  const field = (number, bytes) => [number * 8 + 2, ...varint(bytes.length), ...bytes];
  const square = [9, 0, 0, 26, 8192, 0, 0, 8192, 8191, 0, 15].flatMap(varint);
  const feature = [3 * 8, 3, ...field(4, square)];
  return Buffer.from(
    field(3, [15 * 8, 2, ...field(1, Buffer.from(layer)), ...field(2, feature), 5 * 8, ...varint(4096)]),
  );
}
