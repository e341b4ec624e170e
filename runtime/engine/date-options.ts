type Options = Intl.DateTimeFormatOptions;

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

export type DatePart = keyof typeof PARTS;

/** What `toLocaleString` and its kin add to their options (ECMA-402, CreateDateTimeFormat). The default zone is UTC. */
export function dateOptions(parts: readonly DatePart[], given: Options): Options {
  const wanted = parts.map((part) => PARTS[part]);
  for (const [part, { style }] of Object.entries(PARTS)) {
    if (style in given && !parts.includes(part as DatePart)) throw new TypeError(`Invalid option: ${style}`);
  }
  const isSpecific = wanted.some(({ style, fields }) => style in given || fields.some((field) => field in given));
  const defaults = isSpecific ? [] : wanted.map((part) => part.defaults);
  return Object.assign({ timeZone: 'UTC' }, ...defaults, given);
}
