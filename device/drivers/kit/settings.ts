import { kindOf, messageOf, quote, refuse, suggest } from '../../../runtime/base/errors.ts';
import { DAY, formatDuration, parseDuration } from '../../../runtime/base/units.ts';

/* Readers for the values in a device's configuration file. */

export type Reader<T> = (value: unknown) => T;
/** What a set of readers gives. */
export type Read<Readers> = { readonly [Name in keyof Readers]: Readers[Name] extends Reader<infer T> ? T : never };

const expected = (what: string, value: unknown): never => {
  if (value === undefined) refuse(`is required: ${what}.`);
  return refuse(`expected ${what}, but got ${typeof value === 'object' ? kindOf(value) : quote(value)}.`);
};

export const optional =
  <T>(read: Reader<T>): Reader<T | undefined> =>
  (value) =>
    value === undefined ? undefined : read(value);

export const orElse =
  <T>(fallback: unknown, read: Reader<T>): Reader<T> =>
  (value = fallback) =>
    read(value);

export const text: Reader<string> = (value) =>
  typeof value === 'string' && !value.includes('\0') ? value : expected('text in quotes', value);

export const textLike =
  (pattern: RegExp, what: string): Reader<string> =>
  (value) =>
    typeof value === 'string' && pattern.test(value) ? value : expected(what, value);

export const filePath = textLike(/^[^\0\n]+$/, 'a path');

export const flag: Reader<boolean> = (value = false) =>
  typeof value === 'boolean' ? value : expected('true or false, without quotes', value);

export const number: Reader<number> = (value) =>
  typeof value === 'number' ? value : expected('a number, without quotes', value);

export const whole =
  (least: number, most: number): Reader<number> =>
  (value) =>
    Number.isInteger(value) && Number(value) >= least && Number(value) <= most
      ? Number(value)
      : expected(`a whole number from ${least} to ${most}, without quotes`, value);

export const duration =
  (least: number, most = 366 * DAY): Reader<number> =>
  (value) => {
    const span = parseDuration(value);
    return span >= least && span <= most
      ? span
      : expected(`from ${formatDuration(least)} to ${formatDuration(most)}`, value);
  };

export const oneOf =
  <const Word extends string>(words: readonly Word[]): Reader<Word> =>
  (value) =>
    words.find((word) => word === value) ?? refuse(`${quote(value)} is not known. ${suggest(String(value), words)}`);

export const listOf =
  <T>(read: Reader<T>): Reader<T[]> =>
  (value) =>
    Array.isArray(value) && value.length > 0 ? value.map(read) : expected('a list, in [ and ]', value);

export const pattern: Reader<RegExp> = (value) => {
  const source = text(value);
  try {
    return new RegExp(source);
  } catch (error) {
    return refuse(`${messageOf(error)}.`);
  }
};
