import type { Feature, GeoJsonObject } from 'geojson';
import * as L from 'leaflet';
import { type Bounds, Extent, wrapped } from '../../features/maps/extent.ts';
import { themeColour } from '../data/theme.ts';
import { moveNearView } from './near-view.ts';
import { textElement } from './pins.ts';

/** Past this many, names show only under the pointer. */
const MOST_LABELS = 40;

/** Draws GeoJSON, with the colours and titles of the simplestyle convention. */
export function overlayLayer(map: L.Map, geoJson: GeoJsonObject): L.GeoJSON {
  const layer = L.geoJSON(geoJson, {
    style: styleOf,
    pointToLayer: (_, point) => L.circleMarker(point, { radius: 3.5 }),
  });
  const shapes = layer.getLayers() as (L.Layer & { feature: Feature })[];
  const points = shapes.filter((shape) => shape instanceof L.CircleMarker);
  for (const shape of shapes) {
    const { title, name = title } = shape.feature.properties ?? {};
    if (typeof name !== 'string') continue;
    const isLabel = shape instanceof L.CircleMarker && points.length <= MOST_LABELS;
    const options: L.TooltipOptions = isLabel
      ? { permanent: true, direction: 'bottom', className: 'place-name', pane: 'shadowPane' }
      : { sticky: true };
    shape.bindTooltip(textElement(name), options);
  }
  const parts = partsOf(layer);
  const moveParts = (): void => {
    for (const part of parts) moveNearView(map, part);
  };
  layer.on('add', moveParts);
  layer.getEvents = () => ({ moveend: moveParts });
  return layer;
}

/** Null, if there is nothing in it. */
export function boundsOfOverlay(layer: L.Layer): Bounds | null {
  const extent = new Extent();
  for (const part of partsOf(layer)) {
    const points = part instanceof L.Polyline ? part.getLatLngs().flat(2) : [part.getLatLng()];
    for (const { lat, lng } of points) extent.add(lat, wrapped(lng));
  }
  return extent.bounds;
}

const partsOf = (layer: L.Layer): (L.Polyline | L.CircleMarker)[] =>
  layer instanceof L.LayerGroup ? layer.getLayers().flatMap(partsOf) : [layer as L.Polyline | L.CircleMarker];

function styleOf(feature: Feature | undefined): L.PathOptions {
  const properties = feature?.properties ?? {};
  const isPoint = feature?.geometry.type.endsWith('Point');
  const colour = (name: string, fallback: string): string =>
    CSS.supports('color', String(properties[name])) ? properties[name] : fallback;
  const number = (name: string, fallback: number): number =>
    typeof properties[name] === 'number' ? properties[name] : fallback;
  const color = colour(isPoint ? 'marker-color' : 'stroke', themeColour('muted'));
  return {
    color,
    weight: number('stroke-width', isPoint ? 0 : 2),
    opacity: number('stroke-opacity', 1),
    fillColor: colour('fill', color),
    fillOpacity: number('fill-opacity', isPoint ? 1 : 0.2),
  };
}
