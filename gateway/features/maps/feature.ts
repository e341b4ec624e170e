import { MidgeError } from '../../../runtime/base/errors.ts';
import { count, route } from '../../../runtime/node/api/route.ts';
import { Download } from '../../core/api/download.ts';
import type { Gateway, GatewayFeature, GatewayOptions } from '../../core/gateway.ts';
import { type MapSourceOptions, type MapSources, openMapSources } from './sources.ts';
import type { TileFacts } from './tiles.ts';

export type MapOptions = GatewayOptions & MapSourceOptions;

/** Serves the console's map tiles and overlays. */
export const mapsFeature = {
  name: 'maps',
  async open({ options }: Gateway) {
    const sources = await openMapSources(options as MapOptions);
    return { routes: () => mapRoutes(sources), close: sources.close };
  },
} satisfies GatewayFeature;

export interface MapContents {
  readonly tiles: TileFacts | null;
  /** Their names. Each is fetched by its place in this list, from 0. */
  readonly overlays: readonly string[];
}

const MAX_ZOOM = 24;

function mapRoutes({ tiles, overlays }: MapSources) {
  return [
    /** Says what tiles and overlays the map has. */
    route('GET', '/v1/map', 'read', {}, (): MapContents => {
      return { tiles: tiles?.facts ?? null, overlays: overlays.map(({ name }) => name) };
    }),

    /** Gives one overlay. */
    route('GET', '/v1/map/overlays/:index', 'read', { index: count() }, ({ index }) => {
      const overlay = overlays[index];
      if (!overlay) throw new MidgeError('not-found', `there is no overlay ${index}. Add one with --overlay.`);
      return new Download('overlay.geojson', 'application/geo+json', [overlay.text]);
    }),

    /** Gives one tile, which is empty where the map has none. */
    route(
      'GET',
      '/v1/map/tiles/:z/:x/:y',
      'read',
      { z: count(MAX_ZOOM), x: count(), y: count() },
      async ({ z, x, y }, { signal }) => {
        if (!tiles) throw new MidgeError('not-found', 'the gateway has no map. Start it with --map or --tiles.');
        const tile = Math.max(x, y) < 2 ** z ? await tiles.read(z, x, y, signal) : undefined;
        return new Download('tile', 'application/octet-stream', tile ? [tile] : []);
      },
    ),
  ];
}
