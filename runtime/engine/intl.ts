import { MidgeError, messageOf, quote, refuse } from '../base/errors.ts';
import { KiB } from '../base/units.ts';
import { isObject, type Value } from '../encoding/value.ts';
import type { Answer, Syscall } from '../sdk/abi.ts';
import type { Arguments } from './arguments.ts';
import { Cost } from './meter.ts';
import { localTime } from './time-zones.ts';

const MAX_TEXT = 64 * KiB;
const MAX_SETTINGS = 1 * KiB;
const MAX_FORMATS = 64;
/** ICU sorts a run of combining marks in quadratic time. */
const LONG_RUNS_OF_MARKS = /\p{M}{16,}/gu;

/** Takes a method's receiver and its argument, both as text. */
type Format = (subject: string, other: string) => Value;
type Maker = (locale: string, options: object) => Format;

/** For dates and for times: the options that select them, and the defaults if none is given. */
const PARTS = {
  date: {
    style: 'dateStyle',
    fields: ['weekday', 'year', 'month', 'day'],
    defaults: { year: 'numeric', month: 'numeric', day: 'numeric' },
  },
  time: {
    style: 'timeStyle',
    fields: ['dayPeriod', 'hour', 'minute', 'second', 'fractionalSecondDigits'],
    defaults: { hour: 'numeric', minute: 'numeric', second: 'numeric' },
  },
} as const;

type DatePart = keyof typeof PARTS;

/** What `toLocaleString` and its kin add to their options (ECMA-402, CreateDateTimeFormat). The default zone is UTC. */
function dateOptions(parts: readonly DatePart[], given: object): Intl.DateTimeFormatOptions {
  const wanted = parts.map((part) => PARTS[part]);
  for (const [part, { style }] of Object.entries(PARTS)) {
    if (style in given && !parts.includes(part as DatePart)) throw new TypeError(`Invalid option: ${style}`);
  }
  const isSpecific = wanted.some(({ style, fields }) => style in given || fields.some((field) => field in given));
  const defaults = isSpecific ? [] : wanted.map((part) => part.defaults);
  return Object.assign({ timeZone: 'UTC' }, ...defaults, given);
}

const dates =
  (...parts: DatePart[]): Maker =>
  (locale, options) => {
    const { format } = new Intl.DateTimeFormat(locale, dateOptions(parts, options));
    return (time) => format(Number(time));
  };

const numbers: Maker = (locale, options) => {
  const { format } = new Intl.NumberFormat(locale, options);
  return (digits) => format(Number(digits));
};

/** By the prototype and the method that each stands for. */
const DATE_MAKERS = new Map<unknown, Maker>([
  ['Date.toLocaleString', dates('date', 'time')],
  ['Date.toLocaleDateString', dates('date')],
  ['Date.toLocaleTimeString', dates('time')],
]);
const MAKERS = new Map<unknown, Maker>([
  ...DATE_MAKERS,
  ['Number.toLocaleString', numbers],
  ['String.toLocaleUpperCase', (locale) => (text) => text.toLocaleUpperCase(locale)],
  ['String.toLocaleLowerCase', (locale) => (text) => text.toLocaleLowerCase(locale)],
  ['String.localeCompare', (locale, options) => new Intl.Collator(locale, options).compare],
]);

/**
 * Answers one bundle's syscalls that need zones or locales, of which QuickJS knows none. The host's own zone and locale are never used.
 * A format takes tens of KiB that V8 does not count, and so is slow to free. So formats are cached, and their number is capped.
 */
export class IntlCalls {
  readonly #formats = new Map<string, Format>();

  answer(name: Syscall, args: Arguments): Answer {
    if (name === 'locale') return [this.#format(args)];
    if (name !== 'localTime') return undefined;
    args.meter.charge(Cost.timeZone);
    return [localTime(args.read(0, 'the zone', MAX_SETTINGS), args.read(1, 'the moment', MAX_SETTINGS))];
  }

  #format(args: Arguments): Value {
    const settings = [args.read(2, 'the locale with its options', MAX_SETTINGS) ?? null].flat();
    const key = JSON.stringify(settings);
    const [subject, other] = [args.readText(0, MAX_TEXT), args.readText(1, MAX_TEXT)];
    args.meter.charge(key.length * Cost.character + costOf(subject) + costOf(other));
    const format = this.#formats.get(key) ?? this.#add(key, settings, args);
    if (DATE_MAKERS.has(settings[0])) args.meter.charge(Cost.timeZone);
    return refusingErrors(() => format(subject, other));
  }

  /** Only a failure is charged for, so that what a turn costs does not depend on the turns before it. */
  #add(key: string, [method, locales, options]: readonly Value[], { meter }: Arguments): Format {
    const make = MAKERS.get(method) ?? refuse(`${method} cannot take a locale or options here.`);
    if (options !== null && !isObject(options)) refuse(`the options must be an object, not ${quote(options)}.`);
    if (this.#formats.size >= MAX_FORMATS)
      throw new MidgeError('quota', `a bundle may use ${MAX_FORMATS} combinations of a locale and options.`);
    try {
      const format = refusingErrors(() => make(knownLocale(locales), options ?? {}));
      this.#formats.set(key, format);
      return format;
    } catch (error) {
      meter.charge(Cost.locale * (1 + [locales].flat().length));
      throw error;
    }
  }
}

function costOf(text: string): number {
  const runs = text.match(LONG_RUNS_OF_MARKS) ?? [];
  return Cost.character * runs.reduce((steps, { length }) => steps + length ** 2 / 4, 2 * text.length);
}

/** `Intl` would fall back on the host's locale. */
function knownLocale(locales: Value | undefined): string {
  if (locales !== null && ![locales].flat().every((locale) => typeof locale === 'string'))
    refuse(`a locale must be text such as "en-GB", not ${quote(locales)}.`);
  const wanted = Intl.getCanonicalLocales((locales ?? []) as string[]);
  if (wanted.length === 0) return 'en-US';
  return Intl.DateTimeFormat.supportedLocalesOf(wanted)[0] ?? refuse(`this node has no locale ${quote(locales)}.`);
}

function refusingErrors<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    return refuse(messageOf(error));
  }
}
