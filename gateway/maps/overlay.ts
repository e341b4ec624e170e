import { parse } from 'node:path';
import * as v from 'valibot';
import { checked } from '../../runtime/checking.ts';
import { parseJson } from '../../runtime/encoding/json.ts';
import { within } from '../../runtime/errors.ts';
import { readText } from '../../runtime/nodejs/files.ts';
import { MiB } from '../../runtime/units.ts';

export interface Overlay {
  readonly name: string;
  /** Its GeoJSON, as text. */
  readonly text: string;
}

const LARGEST = 16 * MiB;

/* RFC 7946, as far as drawing depends on it. */

const Point = v.pipe(
  v.array(v.number()),
  v.check(
    ([lon = Number.NaN, lat = Number.NaN]) => Math.abs(lon) <= 360 && Math.abs(lat) <= 90,
    'expected [longitude, latitude] in degrees. Export the layer as WGS 84 (EPSG:4326)',
  ),
);
const shape = <const Type extends string>(type: Type, coordinates: v.GenericSchema) =>
  v.object({ type: v.literal(type), coordinates });
const SHAPES = [
  shape('Point', Point),
  shape('MultiPoint', v.array(Point)),
  shape('LineString', v.array(Point)),
  shape('MultiLineString', v.array(v.array(Point))),
  shape('Polygon', v.array(v.array(Point))),
  shape('MultiPolygon', v.array(v.array(v.array(Point)))),
];
const Geometry = v.variant('type', [
  ...SHAPES,
  v.object({ type: v.literal('GeometryCollection'), geometries: v.array(v.variant('type', SHAPES)) }),
]);
const Feature = v.object({ type: v.literal('Feature'), geometry: v.nullable(Geometry) });
const GeoJson = v.variant(
  'type',
  [v.object({ type: v.literal('FeatureCollection'), features: v.array(Feature) }), Feature, Geometry],
  'expected GeoJSON, such as a FeatureCollection',
);

export function readOverlay(path: string): Overlay {
  const text = readText(path, LARGEST);
  within(path, () => checked(GeoJson, parseJson(text), 'the file'));
  return { name: parse(path).name, text };
}
