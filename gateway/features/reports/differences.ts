import { stringifyJson } from '../../../runtime/encoding/json.ts';
import type { Value } from '../../../runtime/encoding/value.ts';
import type { Version } from './records.ts';

/** One thing that two versions of a report disagree on. Null means that a version lacks it. */
export interface Difference {
  /** Such as `severity`, or `details.depthMetres`. */
  readonly field: string;
  readonly from: Value;
  readonly to: Value;
}

const FIELDS = ['kind', 'severity', 'place', 'position', 'isTimeUnsure', 'notes'] as const;

function fieldsOf(version: Version): Map<string, Value | undefined> {
  return new Map([
    ...FIELDS.map((field) => [field, version[field]] as const),
    // Times are shown to the second.
    ['observedAt', version.observedAt.replace(/\.\d+/, '')],
    ...Object.entries(version.details ?? {}).map(([name, value]) => [`details.${name}`, value] as const),
  ]);
}

export function differencesBetween(earlier: Version, later: Version): Difference[] {
  const [before, after] = [fieldsOf(earlier), fieldsOf(later)];
  return [...new Set([...before.keys(), ...after.keys()])]
    .map((field) => ({ field, from: before.get(field) ?? null, to: after.get(field) ?? null }))
    .filter(({ from, to }) => stringifyJson(from) !== stringifyJson(to));
}
