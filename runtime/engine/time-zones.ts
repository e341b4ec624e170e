import { quote, refuse } from '../base/errors.ts';
import { DAY, MINUTE } from '../base/units.ts';
import type { LocalTime, Weekday } from '../sdk/types.ts';

const WEEKDAYS: readonly Weekday[] = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];
/** Outside these, a year does not have four digits in every zone. */
const [EARLIEST, LATEST] = [Date.parse('0001-01-02'), Date.parse('9999-12-31')];

const formats = new Map<string, Intl.DateTimeFormat>();

/** The proper name of a time zone. */
export function parseZone(zone: unknown): string {
  try {
    return formatFor(String(zone)).resolvedOptions().timeZone;
  } catch {
    return refuse(`${quote(zone)} is not a time zone such as "Europe/Lisbon".`);
  }
}

/** How far a zone's clocks are ahead of UTC at a moment, in milliseconds. */
export function offsetAt(time: number, zone: string): number {
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(formatFor(zone).format(time)) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE;
}

/** What the clocks and calendars of a zone show at a moment. */
export function localTime(zone: unknown, moment: unknown): LocalTime {
  if (typeof moment !== 'number' || moment < EARLIEST || moment > LATEST)
    refuse(`a moment must be milliseconds since 1970, in the years 1 to 9999, not ${quote(moment)}.`);
  const offset = offsetAt(moment, parseZone(zone));
  const local = new Date(Math.floor(moment) + offset);
  const text = local.toISOString();
  return {
    weekday: WEEKDAYS[local.getUTCDay()] as Weekday,
    date: text.slice(0, 10),
    time: text.slice(11, 19),
    timeOfDay: ((local.getTime() % DAY) + DAY) % DAY,
    offset,
  };
}

function formatFor(zone: string): Intl.DateTimeFormat {
  const key = zone.toLowerCase();
  const format = formats.get(key) ?? new Intl.DateTimeFormat('en', { timeZone: zone, timeZoneName: 'longOffset' });
  formats.set(key, format);
  return format;
}
