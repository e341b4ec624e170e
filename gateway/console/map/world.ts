import type { FeatureCollection, MultiPolygon, Polygon, Position } from 'geojson';
import * as L from 'leaflet';
import { feature } from 'topojson-client';
import atlas from 'world-atlas/countries-50m.json' with { type: 'json' };
import { nearest } from '../../features/maps/extent.ts';
import { themeColour } from '../data/theme.ts';

/* Natural Earth's countries at 1:50 million, which are in the public domain, as packaged by world-atlas. */

/** An island, or a country's part of a continent. */
interface Land {
  readonly rings: readonly Position[][];
  readonly south: number;
  readonly north: number;
  readonly west: number;
  readonly east: number;
}

type Topology = Parameters<typeof feature>[0];
type Countries = FeatureCollection<Polygon | MultiPolygon>;

const LANDS = (feature(atlas as unknown as Topology, 'countries') as unknown as Countries).features
  .flatMap(({ geometry }) => (geometry.type === 'Polygon' ? [geometry.coordinates] : geometry.coordinates))
  .map(landOf);

/** Leaflet projects every point that it holds at each zoom, so it is given only the land that is near the view. */
export class World extends L.LayerGroup {
  readonly #drawn = new Map<string, L.Polygon>();
  readonly #style: L.PolylineOptions = {
    renderer: L.canvas({ pane: 'world', padding: 0.3 }),
    interactive: false,
    color: themeColour('frontier'),
    weight: 1,
    fillColor: themeColour('land'),
    fillOpacity: 1,
  };

  override onAdd(map: L.Map): this {
    this.#cover(map);
    return super.onAdd(map);
  }

  override getEvents(): Record<string, L.LeafletEventHandlerFn> {
    return { moveend: ({ target }) => this.#cover(target) };
  }

  #cover(map: L.Map): void {
    const view = map.getBounds().pad(0.3);
    const unwanted = new Map(this.#drawn);
    for (const [index, { rings, south, north, west, east }] of LANDS.entries()) {
      if (north < view.getSouth() || south > view.getNorth()) continue;
      // The world repeats to the left and to the right.
      for (let shift = 360 * Math.ceil((view.getWest() - east) / 360); west + shift <= view.getEast(); shift += 360) {
        const key = `${index} ${shift}`;
        if (unwanted.delete(key)) continue;
        const points = rings.map((ring) => ring.map(([lon = 0, lat = 0]) => L.latLng(lat, lon + shift)));
        this.#drawn.set(key, L.polygon(points, this.#style).addTo(this));
      }
    }
    for (const [key, polygon] of unwanted) if (this.#drawn.delete(key)) this.removeLayer(polygon);
  }
}

function landOf(rings: Position[][]): Land {
  const land = { rings, south: 90, north: -90, west: 360, east: -360 };
  for (const ring of rings) {
    unwrap(ring);
    for (const point of ring) {
      land.west = Math.min(land.west, point[0] as number);
      land.east = Math.max(land.east, point[0] as number);
      land.south = Math.min(land.south, point[1] as number);
      land.north = Math.max(land.north, point[1] as number);
    }
  }
  return land;
}

/** The atlas is on a sphere, where a ring may step across the 180th meridian. On a flat map that would be a streak. */
function unwrap(ring: Position[]): void {
  const start = ring[0]?.[0] ?? 0;
  let lon = start;
  for (const point of ring) {
    lon = nearest(point[0] as number, lon);
    point[0] = lon;
  }
  // Only Antarctica goes all the way round, and it is closed through the pole.
  if (Math.abs(lon - start) > 180) ring.push([lon, -90], [start, -90]);
}
