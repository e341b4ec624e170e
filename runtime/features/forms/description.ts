import { quote, refuse, suggest, within } from '../../base/errors.ts';
import { KiB } from '../../base/units.ts';
import { isObject, type Value, type ValueObject } from '../../encoding/value.ts';
import type { Condition, Field, Forms } from '../../sdk/forms.ts';
import { checkChoice, checkValue, optionsOf } from './values.ts';

/* Checks an agent's `forms`, which nothing has type-checked, and names the place of the first mistake. */

export const MAX_FORMS_BYTES = 64 * KiB;
export const MAX_TEXT_LENGTH = 2000;
const MAX_FORMS = 32;
const MAX_FIELDS = 64;
const MAX_CHOICES = 100;
const NAME = /^[A-Za-z][\w-]{0,39}$/;

/** Refuses a value that does not belong at `path`. */
type Check = (value: Value | undefined, path: string) => void;
type Shape = Readonly<Record<string, Check>>;

const rule =
  (expected: string, fits: (value: Value | undefined) => boolean): Check =>
  (value, path) => {
    if (!fits(value)) refuse(`${path}: expected ${expected}, but got ${quote(value)}.`);
  };
const optional =
  (check: Check): Check =>
  (value, path) =>
    value === undefined || check(value, path);
const words = (most: number): Check =>
  rule(
    `text of 1 to ${most} characters`,
    (value) => typeof value === 'string' && !!value.trim() && value.length <= most,
  );
const count = (most: number): Check =>
  optional(
    rule(
      `a whole number from 1 to ${most}`,
      (value) => Number.isInteger(value) && Number(value) >= 1 && Number(value) <= most,
    ),
  );

const label = words(80);
const flag = optional(rule('true or false', (value) => typeof value === 'boolean'));
const bound = optional(rule('a number', (value) => typeof value === 'number'));
/** For what can only be judged once the rest of the field is known to be sound. */
const later: Check = () => undefined;

const choices: Check = (value, path) => {
  if (!Array.isArray(value) && !isObject(value)) refuse(`${path}: expected a list, or an object of labels.`);
  const entries = Object.entries(value);
  checkSize(entries.length, MAX_CHOICES, path);
  for (const [key, text] of entries) {
    label(key, path);
    label(text, `${path}.${key}`);
  }
  const repeated = Object.values(value).find((text, index, all) => all.indexOf(text) < index);
  if (repeated) refuse(`${path}: ${quote(repeated)} is there twice.`);
};

const CONDITION: Shape = { field: label, is: later, min: bound, max: bound };
const QUESTION: Shape = {
  type: later,
  label,
  hint: optional(words(200)),
  required: flag,
  when: optional((value, path) => checkShape(value, CONDITION, path)),
};
const SHAPES: Readonly<Record<Field['type'], Shape>> = {
  text: { max: count(MAX_TEXT_LENGTH), initial: later },
  number: { min: bound, max: bound, whole: flag, unit: optional(words(16)), initial: later },
  choice: { choices, initial: later },
  choices: { choices, min: count(MAX_CHOICES), max: count(MAX_CHOICES), initial: later },
  yesno: { initial: later },
  datetime: { past: flag, initial: optional(rule('"now"', (value) => value === 'now')) },
  location: {},
};

export function checkForms(forms: Value): Forms {
  for (const [name, form] of namedParts(forms, MAX_FORMS, 'forms')) {
    checkShape(form, { title: label, fields: checkFields }, `forms.${name}`);
  }
  return forms as unknown as Forms;
}

function checkFields(fields: Value | undefined, path: string): void {
  const earlier = new Map<string, Field>();
  for (const [name, field] of namedParts(fields, MAX_FIELDS, path)) {
    earlier.set(name, checkField(field, earlier, `${path}.${name}`));
  }
}

function checkField(value: Value | undefined, earlier: ReadonlyMap<string, Field>, path: string): Field {
  const { type } = objectAt(value, path);
  const [, shape] = Object.entries(SHAPES).find(([known]) => known === type) ?? [];
  if (!shape)
    refuse(`${path}.type: ${quote(type)} is not a type of field. ${suggest(String(type), Object.keys(SHAPES))}`);
  checkShape(value, { ...QUESTION, ...shape }, path);
  const field = value as unknown as Field;
  const { when } = field;
  if (field.type === 'choices' && (field.min ?? 0) > (optionsOf(field)?.length ?? 0)) {
    refuse(`${path}.min: there are not that many choices.`);
  }
  if ('initial' in field && field.type !== 'datetime')
    within(`${path}.initial`, () => checkValue(field, field.initial));
  if (when) within(`${path}.when`, () => checkCondition(when, earlier));
  return field;
}

function checkCondition({ field: name, is, min, max }: Condition, earlier: ReadonlyMap<string, Field>): void {
  const field = earlier.get(name);
  if (!field) refuse(`${quote(name)} is not an earlier field. ${suggest(name, [...earlier.keys()])}`);
  const hasRange = min !== undefined || max !== undefined;
  if (field.type === 'number') {
    if (!hasRange || is !== undefined) refuse(`"${name}" is a number, so give "min" or "max", and no "is".`);
    return;
  }
  if (!optionsOf(field)) refuse(`a condition cannot test a ${field.type} field.`);
  const wanted = [is ?? []].flat();
  if (hasRange || wanted.length === 0) refuse(`"${name}" is chosen, so give "is", and no "min" or "max".`);
  for (const answer of wanted) (field.type === 'yesno' ? checkValue : checkChoice)(field, answer);
}

function checkShape(value: Value | undefined, shape: Shape, path: string): void {
  const object = objectAt(value, path);
  const known = Object.keys(shape);
  const unknown = Object.keys(object).find((key) => !known.includes(key));
  if (unknown !== undefined) refuse(`${path}: ${quote(unknown)} does not belong here. ${suggest(unknown, known)}`);
  for (const [key, check] of Object.entries(shape)) check(object[key], `${path}.${key}`);
  if (Number(object.min) > Number(object.max)) refuse(`${path}: "min" is more than "max".`);
}

function namedParts(value: Value | undefined, most: number, path: string): [string, Value | undefined][] {
  const parts = Object.entries(objectAt(value, path));
  checkSize(parts.length, most, path);
  for (const [name] of parts) {
    if (!NAME.test(name)) refuse(`${path}: ${quote(name)} must be a letter and up to 39 letters, digits, - and _.`);
    // Every object seems to have a `constructor`, so such a field would never look empty.
    if (name in {}) refuse(`${path}: JavaScript keeps the name ${quote(name)} for itself.`);
  }
  return parts;
}

function checkSize(size: number, most: number, path: string): void {
  if (size < 1 || size > most) refuse(`${path}: expected 1 to ${most}, but there are ${size}.`);
}

function objectAt(value: Value | undefined, path: string): ValueObject {
  return isObject(value) ? value : refuse(`${path}: expected an object, but got ${quote(value)}.`);
}
