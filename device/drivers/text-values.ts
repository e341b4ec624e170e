import { quote } from '../../runtime/base/errors.ts';
import type { Readers } from '../../runtime/encoding/fields.ts';
import { isObject, isRounded, type Value } from '../../runtime/encoding/value.ts';
import { checkPlaceholders, filled } from './kit/arguments.ts';
import type { Port, Wire } from './kit/driver.ts';
import { problemOf } from './kit/plain-data.ts';
import { oneOf, optional, orElse, pattern, type Reader, text } from './kit/settings.ts';
import { drifting } from './kit/simulation.ts';

/* Values as text, for the drivers whose other end speaks it. */

const TYPES = ['number', 'switch', 'text', 'json'] as const;
type Type = (typeof TYPES)[number];

export interface Parsing {
  /** Its first group, or all that it matches, is the value. */
  readonly match: RegExp | undefined;
  /** The text is JSON, and this is the path to the value, with dots. */
  readonly field: string | undefined;
  readonly type: Type;
}

export const parsing = (type: Type): Readers<Parsing> => ({
  match: optional(pattern),
  field: optional(text),
  type: orElse(type, oneOf(TYPES)),
});

const SWITCH_WORDS = new Map([
  ...['1', 'on', 'true'].map((word) => [word, true] as const),
  ...['0', 'off', 'false'].map((word) => [word, false] as const),
]);

const JSON_TOKEN = /"(?:\\.|[^"\\])*"?|[\d.eE+-]+/g;

const wouldBeRounded = (word: string): boolean => /^\s*[+-]?\d{16,}\s*$/.test(word) && isRounded(BigInt(word));

/** `Number` would read empty text as 0, and `parseFloat` would read "21,5" as 21. */
export function parseNumber(source: string): number {
  if (wouldBeRounded(source)) throw new Error(`it gave ${quote(source.trim())}, which is past 2^53. Read it as text`);
  if (/^\s*[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?\s*$/i.test(source)) return Number(source);
  throw new Error(`it gave ${quote(source.trim())}, which is not a number`);
}

/** @returns undefined if the text is about something else: it does not match, or lacks the field */
export function findValue(source: string, { match, field, type }: Parsing): unknown {
  const found = match?.exec(source.trim());
  if (found === null) return undefined;
  const part = found ? (found[1] ?? found[0]) : source.trim();
  if (field === undefined) return typed(type === 'json' ? parseJsonText(part) : part, type);
  const inside = (holder: unknown, key: string): unknown =>
    (isObject(holder) || Array.isArray(holder)) && Object.hasOwn(holder, key) ? Reflect.get(holder, key) : undefined;
  const value = field.split('.').reduce(inside, parseJsonText(part));
  return value === undefined ? value : typed(value, type);
}

/** For text that was asked for, and so must hold the value. */
export function valueIn(source: string, how: Parsing): unknown {
  const value = findValue(source, how);
  if (value === undefined) throw new Error(`it gave ${quote(source.trim())}, in which the value is not to be found`);
  return value;
}

/** For text that comes unasked, of which only some is about this input. */
export function offer(wire: Wire, source: string, find: () => unknown): void {
  try {
    const value = find();
    if (value === undefined) wire.unusable(source);
    else wire.sample(value);
  } catch (error) {
    wire.fault(problemOf(error));
  }
}

function typed(value: unknown, type: Type): unknown {
  if (type === 'json') return value;
  const word = typeof value === 'string' ? value : JSON.stringify(value);
  if (type !== 'switch') return type === 'text' ? word : parseNumber(word);
  const isOn = SWITCH_WORDS.get(word.trim().toLowerCase());
  if (isOn === undefined) throw new Error(`it gave ${quote(word)}, which is neither on nor off`);
  return isOn;
}

function parseJsonText(source: string): unknown {
  try {
    // A 64-bit id or counter becomes text, so that it keeps its digits and does not spoil the fields beside it.
    return JSON.parse(source.replace(JSON_TOKEN, (token) => (wouldBeRounded(token) ? `"${token}"` : token)));
  } catch {
    throw new Error(`it gave ${quote(source)}, which is not JSON`);
  }
}

export function simulatedOfType({ type }: Pick<Parsing, 'type'>): Port {
  const give =
    type === 'number' ? drifting(20, 2)().read : () => ({ switch: false, text: 'simulated', json: {} })[type];
  return { read: give, call: (_, signal) => give?.(signal) };
}

export interface Wording {
  /** What is written, with `{value}` in it. */
  readonly send: string;
  readonly on: string;
  readonly off: string;
}

const template: Reader<string> = (value) => {
  checkPlaceholders(text(value), ['value']);
  return text(value);
};

export const wording = (on: string, off: string): Readers<Wording> => ({
  send: orElse('{value}', template),
  on: orElse(on, text),
  off: orElse(off, text),
});

export const worded = (value: Value, { send, on, off }: Wording): string =>
  filled(send, { value: value === true ? on : value === false ? off : value });
