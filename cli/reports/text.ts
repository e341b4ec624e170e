import type { Difference } from '../../gateway/features/reports/differences.ts';
import type { HistoryEntry } from '../../gateway/features/reports/history.ts';
import type { StoredReport, Version } from '../../gateway/features/reports/records.ts';
import type { ReportDetails } from '../../gateway/features/reports/routes.ts';
import type { Position } from '../../runtime/features/reports/report.ts';
import { columns } from '../terminal/output.ts';

export const formatPosition = (position: Position | null): string =>
  position ? `${position.lat.toFixed(5)},${position.lon.toFixed(5)}` : '';

function describeVersion(version: Version): string[] {
  const { observedAt, isTimeUnsure, severity, kind, device, position, place, notes } = version;
  const time = observedAt.replace(/\.\d+/, '') + (isTimeUnsure ? '?' : '');
  return [time, severity, kind, device, formatPosition(position), place ?? '', notes ? JSON.stringify(notes) : ''];
}

export function describeReport(report: StoredReport): string {
  const state = report.acknowledgedAt ? 'acknowledged' : report.corrects ? 'corrected' : 'new';
  return columns(report.number, state, ...describeVersion(report));
}

export function describeInFull(report: ReportDetails): string {
  const details = report.details ? [columns('details', JSON.stringify(report.details))] : [];
  const earlier =
    report.earlier > 0 ? [`(${report.earlier} earlier entries are in \`midge reports show ${report.number}\`)`] : [];
  const origin = columns('id', report.id, 'by', report.author);
  const history = report.history.flatMap(describeEntry);
  return [describeReport(report), origin, ...details, ...earlier, ...history].join('\n  ');
}

function describeEntry(entry: HistoryEntry): string[] {
  if (!('id' in entry)) {
    const { at, type, by, text, delivery } = entry;
    const outcome = delivery === 'not-sent' ? 'not sent: its device is not in this fleet' : delivery;
    return [columns(at, `${type} by ${by}`, text && JSON.stringify(text), outcome)];
  }
  const isUnchanged = entry.type === 'corrected' && entry.changes.length === 0;
  const changes = isUnchanged ? ['nothing changed'] : entry.changes.map(describeChange);
  return [columns(entry.receivedAt, entry.type, ...describeVersion(entry)), ...changes.map((line) => `  ${line}`)];
}

function describeChange({ field, from, to }: Difference): string {
  const [before, after] = [from, to].map((value) => (value === null ? 'none' : JSON.stringify(value)));
  return `${columns(field)}: ${before} -> ${after}`;
}
