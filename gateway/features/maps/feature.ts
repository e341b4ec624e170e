import type { Gateway, GatewayFeature, GatewayOptions } from '../../core/gateway.ts';
import { type AtlasOptions, openAtlas } from './atlas.ts';
import { mapRoutes } from './routes.ts';

export type MapOptions = GatewayOptions & AtlasOptions;

/** Serves the console's map tiles and overlays. */
export const mapsFeature = {
  name: 'maps',
  async open({ options }: Gateway) {
    const atlas = await openAtlas(options as MapOptions);
    return { routes: () => mapRoutes(atlas), close: atlas.close };
  },
} satisfies GatewayFeature;
