import * as v from 'valibot';
import { SeveritySchema, text } from '../../../runtime/features/reports/checks.ts';
import { Moment } from '../../core/times.ts';

const commaList = <Item extends v.GenericSchema<string, unknown>>(item: Item) =>
  v.pipe(
    text(2000),
    v.transform((list) => list.split(',').map((member) => member.trim())),
    v.array(item),
  );

const decimal = v.pipe(
  v.string(),
  v.regex(/^[+-]?\d*\.?\d+(e[+-]?\d{1,2})?$/, 'expected a number'),
  v.transform(Number),
);

/** As in RFC 7946, section 5: `west` is greater than `east` if the box crosses the 180th meridian. */
const Box = v.pipe(
  commaList(decimal),
  v.length(4, 'expected WEST,SOUTH,EAST,NORTH'),
  v.transform(([west = 0, south = 0, east = 0, north = 0]) => ({ west, south, east, north })),
  v.check(({ south, north }) => south <= north, 'expected SOUTH to be no more than NORTH'),
);

const Circle = v.pipe(
  commaList(decimal),
  v.length(3, 'expected LAT,LON,KILOMETRES'),
  v.transform(([lat = 0, lon = 0, kilometres = 0]) => ({ lat, lon, metres: kilometres * 1000 })),
  v.check(({ lat, metres }) => Math.abs(lat) <= 90 && metres >= 0, 'expected LAT,LON,KILOMETRES'),
);

const Flag = v.picklist(['true', 'false'], 'expected true or false');

/** As they come in a query. */
export const FILTER_FIELDS = {
  numbers: v.optional(commaList(v.pipe(v.string(), v.digits('expected numbers of reports'), v.transform(Number)))),
  kind: v.optional(commaList(v.string())),
  severity: v.optional(commaList(SeveritySchema)),
  device: v.optional(commaList(v.string())),
  since: v.optional(Moment),
  until: v.optional(Moment),
  bbox: v.optional(Box),
  near: v.optional(Circle),
  text: v.optional(text(200)),
  acknowledged: v.optional(Flag),
  located: v.optional(Flag),
};

export type Filter = v.InferOutput<v.ObjectSchema<typeof FILTER_FIELDS, undefined>>;
