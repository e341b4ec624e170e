import type { GeoJsonObject } from 'geojson';
import * as L from 'leaflet';
import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { messageOf } from '../../../runtime/errors.ts';
import type { TileFacts } from '../../maps/tiles.ts';
import type { MapContents } from '../../routes/map.ts';
import { NoAnswer } from '../data/api.ts';
import { isDark } from '../data/theme.ts';
import { useQuery } from '../data/use-query.ts';
import { Problem } from '../parts/controls.tsx';
import { overlayLayer } from './overlay.ts';
import { rasterLayer, type TileReader } from './raster-tiles.ts';
import { getTile } from './tile-queue.ts';

interface Props {
  readonly map: L.Map;
  /** Hears of each overlay's extent, for a map that has nothing else to show. */
  readonly onBounds: (bounds: L.LatLngBounds) => void;
}

/** All that is under the reports, with its switches and its credits. It waits until the map knows where to look. */
export function Backdrop({ map, onBounds, isAimed }: Props & { readonly isAimed: boolean }): JSX.Element {
  const { data: contents } = useQuery<MapContents>('map');
  const { tiles, overlays = [] } = contents ?? {};
  const [problem, setProblem] = useState<string>();
  const read: TileReader = async (z, x, y, signal) => {
    try {
      const tile = await getTile(z, x, y, signal);
      setProblem(undefined);
      return tile;
    } catch (error) {
      if (!signal?.aborted && !(error instanceof NoAnswer)) setProblem(messageOf(error));
      return new Blob();
    }
  };
  const world = useMemo(() => import('./world.ts'), []);
  useLayer(map, async () => new (await world).World(), isAimed);
  useLayer(map, () => tileLayer(map, tiles as TileFacts, read), isAimed && Boolean(tiles));

  const credit = new DOMParser().parseFromString(tiles?.credit ?? '', 'text/html').body.textContent;
  return (
    <>
      <div class="map-corner">
        <Problem text={problem} />
        {overlays.length > 0 && (
          <details>
            <summary>Overlays</summary>
            {overlays.map((name, index) => (
              <Overlay key={index} map={map} name={name} index={index} onBounds={onBounds} />
            ))}
          </details>
        )}
      </div>
      <small class="map-credit">{[credit, 'Made with Natural Earth', 'Leaflet'].filter(Boolean).join(' · ')}</small>
    </>
  );
}

async function tileLayer(map: L.Map, facts: TileFacts, read: TileReader): Promise<L.Layer> {
  // Between two levels, tiles blur and show their seams.
  map.options.zoomSnap = 1;
  if (!Number.isInteger(map.getZoom())) map.setZoom(Math.floor(map.getZoom()));
  if (facts.kind === 'raster') return rasterLayer(facts, read);
  // Its library looks for Leaflet there.
  Object.assign(globalThis, { L });
  return (await import('./vector-tiles.ts')).vectorLayer(facts, read);
}

function Overlay({
  map,
  name,
  index,
  onBounds,
}: Props & { readonly name: string; readonly index: number }): JSX.Element {
  const [isOn, setOn] = useState(true);
  const { data } = useQuery<GeoJsonObject>(`map/overlays/${index}`);
  useLayer(
    map,
    async () => {
      const layer = overlayLayer(data as GeoJsonObject);
      onBounds(layer.getBounds());
      return layer;
    },
    isOn && data !== undefined,
  );
  return (
    <label>
      <input type="checkbox" checked={isOn} onChange={() => setOn(!isOn)} />
      {name}
    </label>
  );
}

function useLayer(map: L.Map, make: () => Promise<L.Layer>, isWanted: boolean): void {
  const theme = isDark.value;
  useLayoutEffect(() => {
    if (!isWanted) return;
    let isCurrent = true;
    const added = make().then((layer) => (isCurrent ? layer.addTo(map) : undefined));
    return () => {
      isCurrent = false;
      void added.then((layer) => layer?.remove());
    };
  }, [map, isWanted, theme]);
}
