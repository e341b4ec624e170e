import { MidgeError } from '../../../runtime/base/errors.ts';
import type { Entry } from '../../../runtime/features/forms/input.ts';
import { newReportId } from '../../../runtime/features/reports/checks.ts';
import { SEVERITIES } from '../../../runtime/features/reports/report.ts';
import { isInputFor } from '../../../runtime/features/ui/sheet.ts';
import type { Form, FormValues } from '../../../runtime/sdk/forms.ts';
import type { Input, Result } from '../../client/calls.ts';
import { kindFrom } from '../../features/reports/kind.ts';
import type { ReportDetails } from '../../features/reports/routes.ts';
import type { Send } from '../data/use-command.ts';
import { capitalised } from '../parts/text.tsx';

export interface VoiceForm extends Form {
  readonly key: string;
  /** The report's kind, unless the form has a field `kind`. */
  readonly kind: string;
}

export interface Draft {
  readonly form?: string;
  readonly entries: Readonly<Record<string, Entry>>;
  /** Set once it has been sent as it stands. Set earlier, a duplicated tab could file another report under it. */
  readonly id?: string;
  /** The ids under which it was sent before it was edited, latest first. Any of them may have arrived. */
  readonly earlierIds: readonly string[];
}

const GENERAL = {
  kind: { type: 'text', label: 'Kind', hint: 'A word or two, such as flood', required: true, max: 32 },
  severity: {
    type: 'choice',
    label: 'Severity',
    required: true,
    choices: Object.fromEntries(SEVERITIES.map((severity) => [severity, capitalised(severity)])),
  },
  place: { type: 'text', label: 'Place', required: true },
  position: { type: 'location', label: 'Position' },
  observedAt: { type: 'datetime', label: 'Time seen', required: true, past: true, initial: 'now' },
  notes: { type: 'text', label: 'Notes', max: 2000 },
} as const satisfies Form['fields'];

const FROM = { type: 'text', label: 'Called in by', max: 100 } as const;

/** The deployed forms and a general one, each asking who called and how grave it is. */
export function voiceForms(apps: Result<'GET', 'forms'>): VoiceForm[] {
  const deployed = apps.flatMap(({ app, forms }) =>
    Object.entries(forms).map(([kind, { title, fields }]) => ({
      key: `${app}/${kind}`,
      kind,
      title: apps.length > 1 ? `${title} (${app})` : title,
      fields,
    })),
  );
  return [...deployed, { key: 'general', kind: 'other', title: 'General', fields: GENERAL }].map((form) => ({
    ...form,
    fields: { from: FROM, ...('severity' in form.fields ? {} : { severity: GENERAL.severity }), ...form.fields },
  }));
}

const newId = (): string => newReportId((length) => crypto.getRandomValues(new Uint8Array(length)));

export const newDraft = (): Draft => ({ entries: {}, earlierIds: [] });

export function edited({ id, ...draft }: Draft, changes: Partial<Draft>): Draft {
  return { ...draft, ...changes, earlierIds: id ? [id, ...draft.earlierIds] : draft.earlierIds };
}

export const withId = (draft: Draft): Draft => ({ id: newId(), ...draft });

/** Skips entries left by another form that do not fit this form's field of the same name. */
export function entriesFor({ fields }: Form, { entries }: Draft): Draft['entries'] {
  return Object.fromEntries(
    Object.entries(entries).filter(([name, { input }]) => fields[name] && isInputFor(fields[name], input)),
  );
}

/** Files one report however often it is tried: if an earlier attempt arrived, this corrects it. */
export async function fileDraft(
  send: Send,
  { id, earlierIds }: Draft,
  form: VoiceForm,
  values: FormValues,
): Promise<ReportDetails> {
  const { kind = form.kind, severity, place, position, observedAt, notes, ...details } = values;
  const report = {
    // A deployed form may give these any type. The gateway checks them.
    ...({ id, severity, place, position, notes } as Omit<Input<'POST', 'reports'>, 'kind'>),
    kind: kindFrom(String(kind)),
    observedAt: typeof observedAt === 'number' ? new Date(observedAt).toISOString() : undefined,
    details: Object.keys(details).length > 0 ? details : undefined,
  };
  for (const corrects of earlierIds) {
    try {
      return await send('POST', 'reports', { ...report, corrects });
    } catch (error) {
      if (!(error instanceof MidgeError && error.code === 'not-found')) throw error;
    }
  }
  return send('POST', 'reports', report);
}
