import { type FileHandle, open } from 'node:fs/promises';
import { PMTiles, ResolvedValueCache, type Source, TileType } from 'pmtiles';
import * as v from 'valibot';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { MiB } from '../../../runtime/base/units.ts';
import { systemReason } from '../../../runtime/platform/node/files.ts';
import type { TileFacts, Tiles } from './tiles.ts';

/** No tile or directory comes near this, unless the file is damaged. */
const LARGEST_READ = 32 * MiB;
const RASTER_TYPES = [TileType.Png, TileType.Jpeg, TileType.Webp, TileType.Avif];

const Metadata = v.object({
  attribution: v.fallback(v.string(), ''),
  vector_layers: v.fallback(v.array(v.object({ id: v.string() })), []),
});

/** The tiles of a PMTiles file, which are read from it as they are asked for. */
export async function openArchive(path: string): Promise<Tiles> {
  const file = await open(path).catch((error) => {
    throw new MidgeError('io-error', `cannot read ${path}: ${systemReason(error)}.`);
  });
  try {
    // Its default cache would keep a read that has failed.
    const archive = new PMTiles(sourceOf(file, path), new ResolvedValueCache());
    return {
      facts: await factsOf(archive, path, (await file.stat()).size),
      async read(z, x, y) {
        const tile = await archive.getZxy(z, x, y);
        return tile && new Uint8Array(tile.data);
      },
      close: () => file.close(),
    };
  } catch (error) {
    await file.close();
    if (error instanceof MidgeError) throw error;
    throw new MidgeError(
      'bad-input',
      `${path} is not a PMTiles file that can be read (${systemReason(error)}). \`pmtiles convert\` makes one from MBTiles.`,
    );
  }
}

function sourceOf(file: FileHandle, path: string): Source {
  return {
    getKey: () => path,
    async getBytes(offset, length) {
      const bytes = new Uint8Array(Math.min(length, LARGEST_READ));
      const { bytesRead } = await file.read(bytes, 0, bytes.length, offset);
      return { data: bytes.buffer.slice(0, bytesRead) };
    },
  };
}

async function factsOf(archive: PMTiles, path: string, size: number): Promise<TileFacts> {
  const { tileType, maxZoom, tileDataOffset, tileDataLength = 0 } = await archive.getHeader();
  if (size < tileDataOffset + tileDataLength) throw new MidgeError('bad-input', `${path} is cut short. Copy it again.`);
  if (tileType !== TileType.Mvt && !RASTER_TYPES.includes(tileType))
    throw new MidgeError('bad-input', `the tiles in ${path} must be MVT, PNG, JPEG, WebP or AVIF.`);
  const { attribution, vector_layers } = v.parse(Metadata, await archive.getMetadata());
  const kind = tileType === TileType.Mvt ? 'vector' : 'raster';
  return { kind, maxZoom, credit: attribution, layers: vector_layers.map(({ id }) => id) };
}
