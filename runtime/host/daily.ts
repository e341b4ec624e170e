import { MidgeError, quote } from '../errors.ts';
import { DAY, MINUTE } from '../units.ts';

/** A time of day in a named zone. */
export type Daily = { readonly minutes: number; readonly zone: string };

const formats = new Map<string, Intl.DateTimeFormat>();

/** The first use of `Intl` takes tens of milliseconds, which must not come out of a turn's budget. */
export function loadTimeZones(): void {
  formatFor('UTC');
}

export function parseDaily(timeOfDay: unknown, zone: unknown): Daily {
  const [, hours, minutes] = (typeof timeOfDay === 'string' && /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(timeOfDay)) || [];
  if (!minutes) throw new MidgeError('bad-input', `${quote(timeOfDay)} is not a time of day such as "06:30".`);
  try {
    return { minutes: Number(hours) * 60 + Number(minutes), zone: formatFor(String(zone)).resolvedOptions().timeZone };
  } catch {
    throw new MidgeError('bad-input', `${quote(zone)} is not a time zone such as "Europe/Lisbon".`);
  }
}

/** The first such moment after `after`. A time that the clocks skip comes that much later; one they repeat, once. */
export function nextDaily({ minutes, zone }: Daily, after: number): number {
  const today = Math.floor((after + offsetAt(after, zone)) / DAY) * DAY;
  for (let local = today + minutes * MINUTE; ; local += DAY) {
    const byOldOffset = local - offsetAt(local - DAY, zone);
    const byNewOffset = local - offsetAt(local + DAY, zone);
    const moment = [byOldOffset, byNewOffset].find((time) => time + offsetAt(time, zone) === local) ?? byOldOffset;
    if (moment > after) return moment;
  }
}

/** How far a zone's clocks are ahead of UTC at a moment, in milliseconds. */
export function offsetAt(time: number, zone: string): number {
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(formatFor(zone).format(time)) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE;
}

function formatFor(zone: string): Intl.DateTimeFormat {
  const key = zone.toLowerCase();
  const format = formats.get(key) ?? new Intl.DateTimeFormat('en', { timeZone: zone, timeZoneName: 'longOffset' });
  formats.set(key, format);
  return format;
}
