import { isObject, type Value } from '../../runtime/encoding/value.ts';
import type { Position, Severity } from '../../runtime/reports/report.ts';
import type { Version } from './records.ts';

/** What is kept of a report in RAM: enough to filter, count and map it without reading the disk. */
export interface Card {
  readonly number: number;
  /** The log entries that hold its latest version, and its latest change of any kind. */
  version: number;
  change: number;
  acknowledgedAt: string | null;
  id: string;
  kind: string;
  severity: Severity;
  device: string;
  observedAt: number;
  position: Position | null;
  /** Its words, folded for searching. */
  words: string;
}

/** So that `rio` finds `Río`. */
export const fold = (text: string): string =>
  text
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .toLowerCase();

export function factsOf(version: Version): Omit<Card, 'number' | 'version' | 'change' | 'acknowledgedAt'> {
  const { id, kind, severity, device, position, place, notes, details } = version;
  const words = fold(textsIn([kind, place, notes, details]).join('\n'));
  return { id, kind, severity, device, observedAt: Date.parse(version.observedAt), position, words };
}

function textsIn(value: Value | undefined): string[] {
  if (typeof value === 'string') return [value];
  return Array.isArray(value) || isObject(value) ? Object.values(value).flatMap(textsIn) : [];
}
