import type { Field, Form } from '../../sdk/forms.ts';
import { type Entry, type FieldView, type Input, isBlank, labelsOf } from '../forms/input.ts';
import { optionsOf } from '../forms/values.ts';

/** An answer for which a newer version of its form has no place. */
export type Leftover = { readonly label: string; readonly text: string };

/** One form and what has been put into it: the part that a draft and a submission have in common. */
export interface Sheet {
  /** It keeps this number from draft to outbox, and back again if its agent refuses it. */
  readonly id: number;
  readonly agent: string;
  readonly formName: string;
  /** A copy, so that the sheet can be read and filled in while its agent is away. */
  readonly form: Form;
  readonly entries: Readonly<Record<string, Entry>>;
  /** For a correction, the submission that it replaces. */
  readonly replaces?: number;
  /** For a correction, the id by which the receiver knows what it replaces. */
  readonly corrects?: string;
}

export interface Draft extends Sheet {
  readonly leftovers: readonly Leftover[];
  /** Whether the user has put anything in. Until then there is nothing to lose, and it is not listed. */
  readonly isTouched: boolean;
  /** Why its agent gave it back. */
  readonly refusal?: string;
}

export function sheetOf({ id, agent, formName, form, entries, replaces, corrects }: Sheet): Sheet {
  return { id, agent, formName, form, entries, replaces, corrects };
}

/** The draft under another version of its form. What still has a place keeps it, and the rest is set aside. */
export function refit(draft: Draft, form: Form): Draft {
  const entries: Record<string, Entry> = {};
  const leftovers = [...draft.leftovers];
  for (const [name, old] of Object.entries(draft.form.fields)) {
    const entry = draft.entries[name];
    if (!entry || isBlank(entry.input)) continue;
    const field = form.fields[name];
    const given = [entry.input].flat();
    const kept = field && meansTheSame(old, field) ? whatFits(field, given) : [];
    const lost = given.filter((item) => !kept.includes(item));
    if (kept[0] !== undefined) entries[name] = { ...entry, input: field?.type === 'choices' ? kept : kept[0] };
    if (lost.length > 0) leftovers.push({ label: old.label, text: `${labelsOf(old, lost)} ${unitOf(old)}`.trim() });
  }
  return { ...draft, form, entries, leftovers };
}

/** Whether a screen could have made this input for this field. */
export function isInputFor(field: Field, input: Input): boolean {
  const given = [input].flat();
  if ((field.type === 'choices') === (typeof input === 'string')) return false;
  return isBlank(input) || whatFits(field, given).length === given.length;
}

/** A few words by which to know a sheet in a list: its first text, or else its first answer. */
export function summaryOf(fields: readonly FieldView[]): string {
  const answered = fields.filter(({ reading }) => reading);
  return (answered.find(({ field }) => field.type === 'text') ?? answered[0])?.reading ?? '';
}

function whatFits(field: Field, given: readonly string[]): string[] {
  const options = optionsOf(field);
  const known = given.filter((item) => !options || options.some(({ value }) => value === item));
  return field.type === 'choices' ? known : known.slice(0, 1);
}

const unitOf = (field: Field): string => (field.type === 'number' && field.unit) || '';

/** Three metres must not turn into three feet. */
const meansTheSame = (old: Field, field: Field): boolean => !unitOf(old) || unitOf(old) === unitOf(field);
