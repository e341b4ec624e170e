import { MidgeError } from '../../../runtime/base/errors.ts';
import { openArchive } from './archive.ts';
import { type Overlay, readOverlay } from './overlay.ts';
import { tileServer } from './tile-server.ts';
import type { Tiles } from './tiles.ts';

export interface MapSourceOptions {
  /** A PMTiles file. */
  readonly map?: string;
  /** A tile server's address, with `{z}`, `{x}` and `{y}`. */
  readonly tiles?: string;
  /** Replaces the credit that the map itself gives. */
  readonly mapCredit?: string;
  /** GeoJSON files. */
  readonly overlay?: readonly string[];
}

/** What the user has given the console to draw under its reports. */
export interface MapSources {
  readonly tiles: Tiles | undefined;
  readonly overlays: readonly Overlay[];
  close(): Promise<void>;
}

export async function openMapSources({
  map,
  tiles: server,
  mapCredit,
  overlay = [],
}: MapSourceOptions): Promise<MapSources> {
  if (map !== undefined && server !== undefined)
    throw new MidgeError('bad-input', 'give --map or --tiles, and not both.');
  if (map?.includes('://')) throw new MidgeError('bad-input', '--map takes a file. For a tile server, use --tiles.');
  const overlays = overlay.map(readOverlay);
  const tiles = map !== undefined ? await openArchive(map) : server !== undefined ? tileServer(server) : undefined;
  return {
    tiles: tiles && { ...tiles, facts: { ...tiles.facts, credit: mapCredit ?? tiles.facts.credit } },
    overlays,
    close: async () => tiles?.close?.(),
  };
}
