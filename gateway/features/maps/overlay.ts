import { parse } from 'node:path';
import * as v from 'valibot';
import { checked } from '../../../runtime/base/checking.ts';
import { within } from '../../../runtime/base/errors.ts';
import { MiB } from '../../../runtime/base/units.ts';
import { parseJson } from '../../../runtime/encoding/json.ts';
import { readText } from '../../../runtime/platform/node/files.ts';

export interface Overlay {
  readonly name: string;
  /** Its GeoJSON, as text. */
  readonly text: string;
}

type Point = number[];

const LARGEST = 16 * MiB;
const ADVICE = 'Export the layer as WGS 84 (EPSG:4326)';
/** WGS 84, and the national systems in degrees that stay within a few metres of it. */
const NEAR_WGS_84 = /(CRS8[34]h?|\b(4326|4979|4269|6318|4617|4258|4283|7844|4167|4674|4612|6668|4490|4148))$/i;
/** No shape has an edge this many degrees wide: it is a short one across the 180th meridian. */
const LONGEST_EDGE = 270;

/* RFC 7946, as far as drawing depends on it. Empty geometries, which section 3.1 lets a reader ignore, are dropped. */

const Point = v.pipe(
  v.array(v.number()),
  v.check(({ length }) => length !== 1, 'expected [longitude, latitude], but there is only one number'),
  v.check(
    ([lon = 0, lat = 0]) => !(Math.abs(lon) <= 90 && Math.abs(lat) > 90 && Math.abs(lat) <= 180),
    'expected [longitude, latitude], but the latitude seems to come first',
  ),
  v.check(
    ([lon = 0, lat = 0]) => Math.abs(lon) <= 360 && Math.abs(lat) <= 90,
    ({ input }) => `expected [longitude, latitude] in degrees, but got [${input.slice(0, 2).join(', ')}]. ${ADVICE}`,
  ),
);

const several = <Part extends unknown[]>(part: v.GenericSchema<unknown, Part>) =>
  v.pipe(
    v.array(part),
    v.transform((parts) => parts.filter(({ length }) => length > 0)),
  );

const path = (least: number, name: string) =>
  v.pipe(
    several(Point),
    v.check(({ length }) => length === 0 || length >= least, `expected ${least} or more positions for ${name}`),
  );

const Line = v.pipe(path(2, 'a line'), v.transform(unwrapped));

const Ring = v.pipe(
  path(3, 'a polygon'),
  v.transform((ring) => {
    const joined = unwrapped([...ring, ...ring.slice(0, 1)]);
    // A ring round a pole does not end at the longitude where it began.
    return joined[0]?.[0] === joined.pop()?.[0] ? joined : ring;
  }),
);

const shape = <const Type extends string>(type: Type, coordinates: v.GenericSchema<unknown, unknown[]>) =>
  v.object({ type: v.literal(type), coordinates });

const Geometry: v.GenericSchema = v.pipe(
  v.variant(
    'type',
    [
      shape('Point', Point),
      shape('MultiPoint', several(Point)),
      shape('LineString', Line),
      shape('MultiLineString', several(Line)),
      shape('Polygon', several(Ring)),
      shape('MultiPolygon', several(several(Ring))),
      v.object({
        type: v.literal('GeometryCollection'),
        geometries: v.pipe(
          v.array(v.lazy(() => Geometry)),
          v.filterItems((geometry) => geometry !== null),
        ),
      }),
    ],
    'expected GeoJSON, such as a FeatureCollection',
  ),
  v.transform((geometry) =>
    ('geometries' in geometry ? geometry.geometries : geometry.coordinates).length > 0 ? geometry : null,
  ),
);

const Feature = v.object({
  type: v.literal('Feature'),
  geometry: v.nullable(Geometry),
  properties: v.optional(v.unknown()),
});

/** Files from before RFC 7946 may name another system, whose numbers can pass for degrees. */
const Crs = v.pipe(
  v.nullish(v.object({ properties: v.object({ name: v.optional(v.string()), code: v.optional(v.number()) }) })),
  v.transform((crs) => (crs ? String(crs.properties.name ?? crs.properties.code ?? 'another system') : 'CRS84')),
  v.regex(NEAR_WGS_84, ({ input }) => `the layer is in ${input}. ${ADVICE}`),
);

function featuresIn(json: unknown): unknown[] {
  const read = <Schema extends v.GenericSchema>(schema: Schema) => checked(schema, json, 'the file');
  const { type } = read(v.object({ type: v.string(), crs: v.optional(Crs) }));
  if (type === 'FeatureCollection') return read(v.object({ features: v.array(Feature) })).features;
  return [type === 'Feature' ? read(Feature) : { type: 'Feature', geometry: read(Geometry) }];
}

/** Lets longitudes run on past 180 degrees, where a step back to -180 would be drawn round the world. */
function unwrapped(points: Point[]): Point[] {
  let shift = 0;
  return points.map(([lon = 0, lat = 0], place) => {
    const last = points[place - 1]?.[0] ?? lon;
    const step = Math.abs(lon - last);
    // A whole turn is the edge of a shape that covers the world.
    if (step > LONGEST_EDGE && step !== 360) shift += 360 * Math.round((last - lon) / 360);
    return [lon + shift, lat];
  });
}

/** `parseJson` only says where the syntax is wrong: it would also refuse a long id, which is of no use to a map. */
function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return parseJson(text);
  }
}

export function readOverlay(file: string): Overlay {
  const text = readText(file, LARGEST);
  const features = within(file, () => featuresIn(jsonIn(text)));
  return { name: parse(file).name, text: JSON.stringify({ type: 'FeatureCollection', features }) };
}
