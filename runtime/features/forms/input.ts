import { attempt } from '../../base/attempt.ts';
import { refuse } from '../../base/errors.ts';
import type { Field, FieldValue, Form, FormValues } from '../../sdk/forms.ts';
import type { Position } from '../../sdk/types.ts';
import { readLocation, writeLocation } from './location.ts';
import { isClockSet, readMoment, type Setting, takenFromClock, writeMoment } from './moment.ts';
import { decimal, readNumber, writeNumber } from './number.ts';
import { checkValue, isShown, type Option, optionsOf, REQUIRED } from './values.ts';

/* From what a person has put into a form to its values. Any screen can use this, with or without a node. */

/** Text as it was typed, or the `value` of the option picked, or for `choices` a list of those. */
export type Input = string | readonly string[];

/** An input, with when and where it was made: `14:30` must mean the same when the draft is opened next week. */
export interface Entry extends Setting {
  readonly input: Input;
}

/** A field as a screen needs it. */
export interface FieldView {
  readonly name: string;
  readonly field: Field;
  readonly options: readonly Option[] | undefined;
  readonly input: Input;
  /** How the input was understood, in words. Empty if there is none, or if it has a problem. */
  readonly reading: string;
  /** Why it must be asked again. */
  readonly problem: string | undefined;
}

export interface FilledForm {
  /** The fields whose conditions hold, in order. */
  readonly fields: readonly FieldView[];
  /** Fit to submit if no field has a problem. */
  readonly values: FormValues;
}

/** Two people's watches differ by about this much. */
const CLOCK_TOLERANCE = 5 * 60_000;

export const isBlank = (input: Input): boolean => (typeof input === 'string' ? input.trim() : input).length === 0;

export function readForm(form: Form, entries: Readonly<Record<string, Entry>>): FilledForm {
  const fields: FieldView[] = [];
  const values: FormValues = {};
  for (const [name, field] of Object.entries(form.fields)) {
    if (!isShown(field, values)) continue;
    const entry = entries[name];
    const { value, problem } = attempt(() => readEntry(field, entry));
    if (value !== undefined) values[name] = value;
    const reading = entry && value !== undefined ? describe(field, value, entry.zone) : '';
    const input = entry?.input ?? (field.type === 'choices' ? [] : '');
    fields.push({ name, field, options: optionsOf(field), input, reading, problem });
  }
  return { fields, values };
}

/** What a new form starts with. */
export function initialEntries(form: Form, setting: Setting): Record<string, Entry> {
  const entries: Record<string, Entry> = {};
  for (const [name, field] of Object.entries(form.fields)) {
    if (!('initial' in field) || field.initial === undefined) continue;
    const input =
      field.type === 'datetime' ? present(setting) : inputFor(field, field.initial as FieldValue, setting.zone);
    entries[name] = { ...setting, input };
  }
  return entries;
}

/** The input that gives a value. */
export function inputFor(field: Field, value: FieldValue, zone: string): Input {
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  if (typeof value === 'number') return field.type === 'datetime' ? writeMoment(value, zone) : writeNumber(value);
  return field.type === 'location' ? writeLocation(value as Position) : (value as Input);
}

/** The labels of the options that an input picks, or else its text. */
export function labelsOf(field: Field, input: Input): string {
  const options = optionsOf(field);
  const labelOf = (value: string): string => options?.find((option) => option.value === value)?.label ?? value;
  return [input].flat().map(labelOf).join(', ');
}

/** While the time is a guess, this stays the word `now`, so that it can be corrected once the device learns the time. */
function present({ now, zone, guessedIn }: Setting): string {
  if (!isClockSet(now)) return '';
  return guessedIn === undefined ? writeMoment(now, zone) : 'now';
}

function readEntry(field: Field, entry: Entry | undefined): FieldValue | undefined {
  if (!entry || isBlank(entry.input)) return field.required ? refuse(REQUIRED) : undefined;
  const { input } = entry;
  return checkValue(field, typeof input === 'string' ? readText(field, input, entry) : input);
}

function readText(field: Field, text: string, setting: Setting): unknown {
  switch (field.type) {
    case 'text':
      return text.trim().toWellFormed();
    case 'number':
      return readNumber(text, field.unit, field.whole);
    case 'location':
      return readLocation(text);
    case 'yesno':
      return text === 'yes' || (text !== 'no' && refuse('Choose yes or no.'));
    case 'datetime':
      return field.past ? readPastMoment(text, setting) : readMoment(text, setting);
    default:
      return text;
  }
}

function readPastMoment(text: string, setting: Setting): number {
  const moment = readMoment(text, setting);
  if (moment <= setting.now + CLOCK_TOLERANCE) return moment;
  if (setting.guessedIn === undefined) refuse('That is still to come. Add "yesterday", or check the date.');
  // The clock may be days behind, and then a date that was typed is the better guide.
  if (takenFromClock(text) === 'nothing') return moment;
  const shown = writeMoment(setting.now, setting.zone);
  return refuse(`That is still to come: the clock here shows ${shown}. Add "yesterday", or the date.`);
}

function describe(field: Field, value: FieldValue, zone: string): string {
  if (field.type === 'number') return `${decimal(value as number)} ${field.unit ?? ''}`.trim();
  return labelsOf(field, inputFor(field, value, zone));
}
