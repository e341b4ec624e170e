import { isObject, type Value } from '../encoding/value.ts';
import { messageOf, quote, refuse } from '../errors.ts';
import type { Answer, Syscall } from '../sdk/abi.ts';
import { localTime } from '../time-zones.ts';
import { KiB } from '../units.ts';
import { formatDate } from './date-formats.ts';
import type { Arguments } from './instance.ts';
import { Cost, type Meter } from './meter.ts';

const MAX_TEXT = 64 * KiB;
const MAX_SETTINGS = 1 * KiB;

type Format = (value: never, locale: string, options: object) => Value;

/** By the prototype and the method that each stands for. */
const FORMATS: Record<string, Format> = {
  'Date.toLocaleString': (time: number, locale, options) => formatDate(['date', 'time'], time, locale, options),
  'Date.toLocaleDateString': (time: number, locale, options) => formatDate(['date'], time, locale, options),
  'Date.toLocaleTimeString': (time: number, locale, options) => formatDate(['time'], time, locale, options),
  'Number.toLocaleString': (digits: string, locale, options) => Number(digits).toLocaleString(locale, options),
  'String.toLocaleUpperCase': (text: string, locale) => String(text).toLocaleUpperCase(locale),
  'String.toLocaleLowerCase': (text: string, locale) => String(text).toLocaleLowerCase(locale),
  'String.localeCompare': (pair: string[], locale, options) =>
    String(pair?.[0]).localeCompare(String(pair?.[1]), locale, options),
};

/** Answers the syscalls that need zones or locales, of which QuickJS knows none. The host's own never show through. */
export function callIntl(name: Syscall, args: Arguments, meter: Meter): Answer {
  if (name === 'localTime') {
    meter.charge(Cost.timeZone);
    return [localTime(args.read(0, 'the zone', MAX_SETTINGS), args.read(1, 'the moment', MAX_SETTINGS))];
  }
  if (name !== 'locale') return undefined;
  meter.charge(Cost.locale);
  const method = String(args.read(0, 'the method', MAX_SETTINGS));
  const value = args.read(1, 'the value', MAX_TEXT);
  const locales = args.readProperty(2, 'locales', MAX_SETTINGS);
  const options = args.readProperty(2, 'options', MAX_SETTINGS) ?? {};
  if (!Object.hasOwn(FORMATS, method)) refuse(`${method} cannot take a locale or options here.`);
  if (!isObject(options)) refuse(`the options must be an object, not ${quote(options)}.`);
  try {
    return [(FORMATS[method] as Format)(value as never, knownLocale(locales), options)];
  } catch (error) {
    return refuse(messageOf(error));
  }
}

/** `Intl` would fall back on the host's locale. */
function knownLocale(locales: Value | undefined): string {
  const wanted = Intl.getCanonicalLocales(locales as string[] | undefined);
  if (wanted.length === 0) return 'en-US';
  return Intl.DateTimeFormat.supportedLocalesOf(wanted)[0] ?? refuse(`this node has no locale ${quote(locales)}.`);
}
