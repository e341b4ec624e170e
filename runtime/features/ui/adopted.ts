import { nameOf } from '../../acl/address.ts';
import { stringifyJson } from '../../encoding/json.ts';
import type { FieldValue, Form } from '../../sdk/forms.ts';
import { MAX_TEXT_LENGTH } from '../forms/description.ts';
import { type Entry, inputFor } from '../forms/input.ts';
import type { SavedReport } from '../reports/report-file.ts';
import type { Sheet } from './sheet.ts';

const text = (label: string) => ({ type: 'text', label, max: MAX_TEXT_LENGTH }) as const;

/** A report file lacks the forms that its reports were made on, so this one stands in for them. */
const FORM: Form = {
  title: 'Handed over',
  fields: {
    place: text('Place'),
    kind: text('Kind'),
    severity: text('Severity'),
    position: { type: 'location', label: 'Position' },
    observedAt: { type: 'datetime', label: 'Time seen' },
    notes: text('Notes'),
    details: text('Details'),
  },
};

/** A report from a file, as the outbox shows it. */
export function sheetOfSaved(id: number, report: SavedReport, now: number, zone: string): Sheet {
  const values: Record<string, unknown> = { ...report, details: report.details && stringifyJson(report.details) };
  const entries: Record<string, Entry> = {};
  for (const [name, field] of Object.entries(FORM.fields)) {
    const value = values[name] as FieldValue | undefined;
    if (value !== undefined) entries[name] = { now, zone, input: inputFor(field, value, zone) };
  }
  return { id, agent: nameOf(report.author), formName: '', form: FORM, entries };
}
