import { MidgeError, quote } from '../base/errors.ts';
import { DAY, MINUTE } from '../base/units.ts';
import { offsetAt, parseZone } from '../engine/time-zones.ts';

/** A time of day in a named zone. */
export type Daily = { readonly minutes: number; readonly zone: string };

export function parseDaily(timeOfDay: unknown, zone: unknown): Daily {
  const [, hours, minutes] = (typeof timeOfDay === 'string' && /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(timeOfDay)) || [];
  if (!minutes) throw new MidgeError('bad-input', `${quote(timeOfDay)} is not a time of day such as "06:30".`);
  return { minutes: Number(hours) * 60 + Number(minutes), zone: parseZone(zone) };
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
