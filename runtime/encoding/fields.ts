import { kindOf, quote, refuse, suggest, within } from '../base/errors.ts';
import { isObject, type ValueObject } from './value.ts';

/** A reader for each field of a file that a person wrote. Its default parameter is that field's default. */
export type Readers<Fields> = { readonly [Name in keyof Fields]: (value: unknown) => Fields[Name] };

export function object(value: unknown): ValueObject {
  return isObject(value) ? value : refuse(`expected an object, in { and }, but got ${kindOf(value)}.`);
}

/** A mistyped field is an error, not a default. */
export function readFields<Fields>(value: unknown, readers: Readers<Fields>): Fields {
  const fields = object(value);
  const known = Object.keys(readers);
  const unknown = Object.keys(fields).find((field) => !known.includes(field));
  if (unknown !== undefined) refuse(`unknown field ${quote(unknown)}. ${suggest(unknown, known)}`);
  const entries = Object.entries<(value: unknown) => unknown>(readers).map(([field, read]) => [
    field,
    within(`"${field}"`, () => read(fields[field])),
  ]);
  return Object.fromEntries(entries) as Fields;
}
