import type { Feature, GeoJsonObject } from 'geojson';
import * as L from 'leaflet';
import { themeColour } from '../data/theme.ts';
import { textElement } from './elements.ts';

/** Past this many, names show only under the pointer. */
const MOST_LABELS = 40;

/** Draws GeoJSON, with the colours and titles of the simplestyle convention. */
export function overlayLayer(geoJson: GeoJsonObject): L.GeoJSON {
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
  return layer;
}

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
