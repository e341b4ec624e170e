import type * as L from 'leaflet';
import { GeomType, LineSymbolizer, leafletLayer, type PaintRule, PolygonSymbolizer } from 'protomaps-leaflet';
import type { TileFacts } from '../../features/maps/tiles.ts';
import { isDark, themeColour } from '../data/theme.ts';
import type { TileReader } from './raster-tiles.ts';

/** A map with the layers of Protomaps' basemap gets its style. Any other is drawn as plain lines and water. */
export function vectorLayer({ maxZoom, layers }: TileFacts, read: TileReader): L.Layer {
  const archive = {
    async getZxy(...place: Parameters<TileReader>): Promise<{ data: ArrayBuffer }> {
      return { data: await (await read(...place)).arrayBuffer() };
    },
  };
  const isBasemap = layers.length === 0 || layers.includes('earth');
  return leafletLayer({
    url: archive as never,
    maxDataZoom: maxZoom,
    lang: navigator.language.split('-')[0],
    ...(isBasemap ? { flavor: isDark.value ? 'dark' : 'light' } : { paintRules: layers.map(plainRule) }),
  }) as unknown as L.Layer;
}

function plainRule(dataLayer: string): PaintRule {
  const symbolizer = /^(water|ocean)$/.test(dataLayer)
    ? new PolygonSymbolizer({ fill: themeColour('sea') })
    : new LineSymbolizer({ color: themeColour('frontier'), width: 1 });
  return { dataLayer, symbolizer, filter: (_, { geomType }) => geomType !== GeomType.Point };
}
