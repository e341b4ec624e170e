type Options = Intl.DateTimeFormatOptions;

/** The options that ask for a part, and those that stand in if none does. */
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

const MOST_KEPT = 64;
const formats = new Map<string, Intl.DateTimeFormat>();

/**
 * `toLocaleString` and its kin for those parts, as ECMA-402's CreateDateTimeFormat has them, in UTC by default. The
 * methods themselves make a format for each call, whose memory V8 does not see: a loop of them took 300 MiB.
 */
export function formatDate(
  parts: readonly (keyof typeof PARTS)[],
  time: number,
  locale: string,
  given: Options,
): string {
  const wanted = parts.map((part) => PARTS[part]);
  for (const [part, { style }] of Object.entries(PARTS)) {
    if (style in given && !parts.includes(part as keyof typeof PARTS)) throw new TypeError(`Invalid option: ${style}`);
  }
  const isSpecific = wanted.some(({ style, fields }) => style in given || fields.some((field) => field in given));
  const defaults = isSpecific ? [] : wanted.map((part) => part.defaults);
  return formatFor(locale, Object.assign({ timeZone: 'UTC' }, ...defaults, given)).format(time);
}

function formatFor(locale: string, options: Options): Intl.DateTimeFormat {
  const key = JSON.stringify([locale, options]);
  const known = formats.get(key);
  if (known) return known;
  if (formats.size >= MOST_KEPT) formats.clear();
  const format = new Intl.DateTimeFormat(locale, options);
  formats.set(key, format);
  return format;
}
