import type { GeoJsonObject } from 'geojson';
import * as L from 'leaflet';
import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { messageOf } from '../../../runtime/base/errors.ts';
import type { TileFacts } from '../../features/maps/tiles.ts';
import { outagesEnded } from '../data/api.ts';
import { isDark } from '../data/theme.ts';
import { useProblem, useQuery } from '../data/use-query.ts';
import { Problem } from '../parts/controls.tsx';
import type { Camera } from './camera.ts';
import { boundsOfOverlay, overlayLayer } from './overlay.ts';
import { rasterLayer, type TileReader } from './raster-tiles.ts';
import { getTile } from './tile-queue.ts';

interface Props {
  readonly map: L.Map;
  readonly camera: Camera;
}

/** All that is under the reports, with its switches and its credits. It waits until the map knows where to look. */
export function Backdrop({ map, camera, isAimed }: Props & { readonly isAimed: boolean }): JSX.Element {
  const { data: contents } = useQuery('map');
  const { tiles, overlays = [] } = contents ?? {};
  const [problem, setError] = useProblem();
  const read: TileReader = async (z, x, y, signal) => {
    try {
      const tile = await getTile(z, x, y, signal);
      setError(undefined);
      return tile;
    } catch (error) {
      if (!signal?.aborted) setError(error);
      return new Blob();
    }
  };
  // It is large, so it is fetched before it is needed. If that fails, its layer says so.
  useMemo(() => import('./world.ts').catch(() => undefined), []);
  const outlineProblem = useLayer(map, async () => new (await import('./world.ts')).World(), isAimed);
  const tilesProblem = useLayer(map, () => tileLayer(camera, tiles as TileFacts, read), isAimed && Boolean(tiles));

  const credit = new DOMParser().parseFromString(tiles?.credit ?? '', 'text/html').body.textContent;
  return (
    <>
      <div class="map-corner">
        <Problem text={problem ?? tilesProblem ?? outlineProblem} />
        {overlays.length > 0 && (
          <details>
            <summary>Overlays</summary>
            {overlays.map((name, index) => (
              <Overlay key={index} map={map} name={name} index={index} camera={camera} />
            ))}
          </details>
        )}
      </div>
      <small class="map-credit">{[credit, 'Made with Natural Earth', 'Leaflet'].filter(Boolean).join(' · ')}</small>
    </>
  );
}

async function tileLayer(camera: Camera, facts: TileFacts, read: TileReader): Promise<L.Layer> {
  camera.keepToWholeLevels();
  if (facts.kind === 'raster') return rasterLayer(facts, read);
  // protomaps-leaflet expects Leaflet as a global.
  Object.assign(globalThis, { L });
  return (await import('./vector-tiles.ts')).vectorLayer(facts, read);
}

function Overlay({ map, name, index, camera }: Props & { readonly name: string; readonly index: number }): JSX.Element {
  const [isOn, setOn] = useState(true);
  const { data, problem } = useQuery('map/overlays/:index', { index });
  const layerProblem = useLayer(
    map,
    async () => {
      const layer = overlayLayer(map, data as GeoJsonObject);
      const bounds = boundsOfOverlay(layer);
      if (bounds) camera.suggest(bounds);
      return layer;
    },
    isOn && data !== undefined,
  );
  return (
    <>
      <label>
        <input type="checkbox" checked={isOn} onChange={() => setOn(!isOn)} />
        {name}
      </label>
      <Problem text={problem ?? layerProblem} />
    </>
  );
}

/** @returns why the layer is missing, if it is */
function useLayer(map: L.Map, make: () => Promise<L.Layer>, isWanted: boolean): string | undefined {
  const [problem, setProblem] = useState<string>();
  // It is made again after an outage, since tiles that were asked for meanwhile are missing.
  const [theme, outages] = [isDark.value, outagesEnded.value];
  useLayoutEffect(() => {
    if (!isWanted) return;
    let isCurrent = true;
    let added: L.Layer | undefined;
    setProblem(undefined);
    make()
      .then((layer) => {
        if (isCurrent) added = layer.addTo(map);
      })
      .catch(
        (error) => isCurrent && setProblem(`a part of the map is missing (${messageOf(error)}). Reload the page.`),
      );
    return () => {
      isCurrent = false;
      added?.remove();
    };
  }, [map, isWanted, theme, outages]);
  return problem;
}
