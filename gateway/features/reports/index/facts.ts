import { isObject, type Value } from '../../../../runtime/encoding/value.ts';
import type { Position, Severity } from '../../../../runtime/features/reports/report.ts';
import { fold } from '../../../core/api/search-words.ts';
import type { Version } from '../records.ts';

/** What the index holds of a report: enough to filter, count and map it. */
export interface Facts {
  readonly kind: string;
  readonly severity: Severity;
  readonly isAcknowledged: boolean;
  readonly device: string;
  readonly observedAt: number;
  readonly position: Position | null;
  /** Folded for searching, on one line. */
  readonly words: string;
}

export function factsOf(version: Version, isAcknowledged: boolean): Facts {
  const { kind, severity, device, position, place, notes, details } = version;
  const words = fold(textsIn([kind, place, notes, details]).join(' ')).replaceAll('\n', ' ');
  return { kind, severity, isAcknowledged, device, observedAt: Date.parse(version.observedAt), position, words };
}

function textsIn(value: Value | undefined): string[] {
  if (typeof value === 'string') return [value];
  return Array.isArray(value) || isObject(value) ? Object.values(value).flatMap(textsIn) : [];
}
