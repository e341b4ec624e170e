import type { FeatureCollection, MultiPolygon, Polygon } from 'geojson';
import * as L from 'leaflet';
import { feature } from 'topojson-client';
import atlas from 'world-atlas/countries-50m.json' with { type: 'json' };
import { themeColour } from '../data/theme.ts';

/* Natural Earth's countries at 1:50 million, which are in the public domain, as packaged by world-atlas. */

type Topology = Parameters<typeof feature>[0];

export function worldLayer(): L.Layer {
  const topology = atlas as unknown as Topology;
  const { features } = feature(topology, 'countries') as unknown as FeatureCollection<Polygon | MultiPolygon>;
  const style = {
    renderer: L.canvas({ pane: 'world', padding: 0.5 }),
    interactive: false,
    color: themeColour('frontier'),
    weight: 1,
    fillColor: themeColour('land'),
    fillOpacity: 1,
  };
  const polygons = features.flatMap(({ geometry }) =>
    geometry.type === 'Polygon' ? [geometry.coordinates] : geometry.coordinates,
  );
  return L.layerGroup(
    polygons.flatMap((rings) => copiesOf(rings.map(unwrapped))).map((rings) => L.polygon(rings, style)),
  );
}

/** The atlas is on a sphere, where a ring may step across the 180th meridian. On a flat map that would be a streak. */
function unwrapped(ring: readonly (readonly number[])[]): L.LatLngTuple[] {
  let previous = ring[0]?.[0] ?? 0;
  const points = ring.map(([lon = 0, lat = 0]): L.LatLngTuple => {
    previous = lon + 360 * Math.round((previous - lon) / 360);
    return [lat, previous];
  });
  const start = points[0]?.[1] ?? 0;
  // Only Antarctica goes all the way round, and it is closed through the pole.
  return Math.abs(previous - start) > 180 ? [...points, [-90, previous], [-90, start]] : points;
}

/** Land near that meridian is drawn on both sides of it. */
function copiesOf(rings: L.LatLngTuple[][]): L.LatLngTuple[][][] {
  const far = rings[0]?.find(([, lon]) => Math.abs(lon) > 170);
  if (!far) return [rings];
  const shift = -360 * Math.sign(far[1]);
  return [rings, rings.map((ring) => ring.map(([lat, lon]): L.LatLngTuple => [lat, lon + shift]))];
}
