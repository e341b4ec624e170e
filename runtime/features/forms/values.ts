import { quote, refuse, suggest, within } from '../../base/errors.ts';
import { isObject, type Value } from '../../encoding/value.ts';
import type { Condition, Field, FieldValue, Forms, FormValues, Submission } from '../../sdk/forms.ts';

/* The rules that a form sets for its values. A screen applies them as people type, and the host before the turn. */

/** The action by which a filled-in form reaches its agent, and the name of the handler that takes it. */
export const SUBMIT = 'submit';
export const DEFAULT_TEXT_LENGTH = 200;
export const REQUIRED = 'This needs an answer.';
const LATEST_DATE = Date.UTC(9999, 0);

export type Option = { readonly value: string; readonly label: string };

const YES_OR_NO: readonly Option[] = [
  { value: 'yes', label: 'Yes' },
  { value: 'no', label: 'No' },
];

/** What there is to pick from, or nothing for a field that is typed. */
export function optionsOf(field: Field): readonly Option[] | undefined {
  if (field.type === 'yesno') return YES_OR_NO;
  if (!('choices' in field)) return undefined;
  return Array.isArray(field.choices)
    ? field.choices.map((value) => ({ value, label: value }))
    : Object.entries(field.choices).map(([value, label]) => ({ value, label }));
}

/** @param values of the fields before it that are themselves shown */
export function isShown({ when }: Field, values: FormValues): boolean {
  return !when || holds(when, values[when.field]);
}

function holds({ is, min, max }: Condition, value: FieldValue | undefined): boolean {
  if (is === undefined) return typeof value === 'number' && isBetween(value, min, max);
  const given: unknown[] = [value].flat();
  return [is].flat().some((wanted) => given.includes(wanted));
}

export function checkValue(field: Field, value: unknown): FieldValue {
  switch (field.type) {
    case 'text': {
      if (typeof value !== 'string' || value.trim() === '') refuse('Expected some text.');
      const [length, most] = [[...value].length, field.max ?? DEFAULT_TEXT_LENGTH];
      return length <= most ? value : refuse(`Too long: ${length} characters, and ${most} fit.`);
    }
    case 'number':
      if (typeof value !== 'number') refuse('Expected a number.');
      if (field.whole && !Number.isInteger(value)) refuse('Must be a whole number.');
      return isBetween(value, field.min, field.max) ? value : refuse(`Must be ${describeRange(field)}.`);
    case 'choice':
      return checkChoice(field, value);
    case 'choices': {
      if (!Array.isArray(value) || new Set(value).size < value.length) refuse('Expected a list of different choices.');
      if (value.length === 0) refuse('Choose some, or leave it out.');
      if (!isBetween(value.length, field.min, field.max)) refuse(`Choose ${describeRange(field)}.`);
      return value.map((item) => checkChoice(field, item));
    }
    case 'yesno':
      return typeof value === 'boolean' ? value : refuse('Expected true or false.');
    case 'datetime':
      return typeof value === 'number' && isBetween(value, 0, LATEST_DATE)
        ? value
        : refuse('Expected a time from 1970 on.');
    case 'location': {
      const { lat, lon } = isObject(value) ? value : {};
      if (typeof lat !== 'number' || typeof lon !== 'number') refuse('Expected { lat, lon } in degrees.');
      if (Math.abs(lat) > 90) refuse('Latitude comes first, and is 90 at most.');
      return Math.abs(lon) <= 180 ? { lat, lon } : refuse('Longitude is 180 at most.');
    }
  }
}

/** Checks the arguments of a `submit` request, which any sender may have made, perhaps for an older form. */
export function checkSubmission(forms: Forms, args: Value | undefined): Submission {
  const { form: name, values: given, corrects } = isObject(args) ? args : {};
  if (typeof name !== 'string' || !isObject(given) || (corrects !== undefined && typeof corrects !== 'string')) {
    refuse('Expected { form, values } and perhaps "corrects", an earlier id.');
  }
  const form = Object.hasOwn(forms, name) ? forms[name] : undefined;
  if (!form) refuse(`There is no form ${quote(name)}. ${suggest(name, Object.keys(forms))}`);
  const names = Object.keys(form.fields);
  const unknown = Object.keys(given).find((field) => !names.includes(field));
  if (unknown !== undefined) refuse(`The form has no field ${quote(unknown)}. ${suggest(unknown, names)}`);

  const values: FormValues = {};
  for (const [key, field] of Object.entries(form.fields)) {
    const value = given[key];
    within(key, () => {
      if (value === undefined) return field.required && isShown(field, values) && refuse(REQUIRED);
      if (!isShown(field, values)) refuse(`This is not asked, given the answer to "${field.when?.field}".`);
      values[key] = checkValue(field, value);
    });
  }
  return corrects === undefined ? { form: name, values } : { form: name, values, corrects };
}

export function checkChoice(field: Field, value: unknown): string {
  const known = optionsOf(field)?.map((option) => option.value) ?? [];
  if (typeof value === 'string' && known.includes(value)) return value;
  return refuse(`${quote(value)} is not a choice. ${suggest(String(value), known)}`);
}

/** Such as `from 0 to 10`. Empty if there are no bounds. */
export function describeRange({ min, max }: Pick<Condition, 'min' | 'max'>): string {
  if (min === undefined) return max === undefined ? '' : `${max} at most`;
  return max === undefined ? `${min} or more` : `from ${min} to ${max}`;
}

const isBetween = (value: number, min = -Infinity, max = Infinity): boolean => value >= min && value <= max;
