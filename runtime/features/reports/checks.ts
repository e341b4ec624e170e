import * as v from 'valibot';
import { checked } from '../../base/checking.ts';
import { formatSize, KiB } from '../../base/units.ts';
import type { RandomBytes } from '../../encoding/bytes.ts';
import { encodeCbor } from '../../encoding/cbor.ts';
import { isObject, type ValueObject } from '../../encoding/value.ts';
import { type Report, SEVERITIES } from './report.ts';

/** Crockford's base 32, which can be read out over a radio. */
const ID_ALPHABET = '0123456789abcdefghjkmnpqrstvwxyz';
const ID_LENGTH = 11;
const MAX_DETAILS = 8 * KiB;
/** Small letters of any script, or those of a script that has no capitals. */
const KIND = /^[\p{Ll}\p{Lo}\p{N}][\p{Ll}\p{Lo}\p{Lm}\p{M}\p{N}_-]{0,31}$/u;
const LATEST_TIME = Date.UTC(9999, 0);

/** 55 random bits. A counter would repeat after a rollback, or on a device restored from a backup. */
export function newReportId(randomBytes: RandomBytes): string {
  return Array.from(randomBytes(ID_LENGTH), (byte) => ID_ALPHABET[byte % ID_ALPHABET.length]).join('');
}

export const ReportId = v.pipe(
  v.string(),
  v.regex(new RegExp(`^[${ID_ALPHABET}]{${ID_LENGTH}}$`), 'expected an id that ctx.report returned'),
);

export const text = (most: number) => v.pipe(v.string(), v.maxLength(most, `expected up to ${most} characters`));

/** What one person says to another. It fits the smallest profile's messages in any script. */
export const Words = v.pipe(
  text(1000),
  v.check((words) => words.trim() !== '' && words.isWellFormed(), 'expected some text'),
);

const degrees = (most: number) =>
  v.pipe(
    v.number(),
    v.check((amount) => Math.abs(amount) <= most, `expected degrees from -${most} to ${most}`),
  );

export const PositionSchema = v.strictObject({ lat: degrees(90), lon: degrees(180) });

const Details = v.pipe(
  v.custom<ValueObject>(isObject, 'expected an object'),
  v.check((details) => encodeCbor(details).length <= MAX_DETAILS, `expected up to ${formatSize(MAX_DETAILS)}`),
);

export const SeveritySchema = v.picklist(SEVERITIES, `expected one of ${SEVERITIES.join(', ')}`);

export const REPORT_FIELDS = {
  kind: v.pipe(v.string(), v.regex(KIND, 'expected up to 32 small letters, digits, - and _')),
  severity: SeveritySchema,
  place: v.optional(text(200)),
  position: v.optional(PositionSchema),
  observedAt: v.optional(
    v.pipe(
      v.number(),
      v.check((time) => Math.abs(time) <= LATEST_TIME, 'expected milliseconds since 1970'),
    ),
  ),
  notes: v.optional(text(2000)),
  details: v.optional(Details),
  corrects: v.optional(ReportId),
};

const ReportSchema = v.strictObject(REPORT_FIELDS);

export const checkReport = (fields: unknown): Report => checked(ReportSchema, fields, 'a report');
