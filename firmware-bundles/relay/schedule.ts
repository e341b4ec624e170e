import type { Context, Weekday } from 'midge-agents';

/** A time of day for which a relay is on. It may run past midnight. `days` are those on which it begins. */
export type Window = { relay?: string; on: string; off: string; days?: Weekday[] };

export const MINUTE = 60_000;
export const DAY = 1440 * MINUTE;
/** Clocks change on a quarter of an hour, and go back by no more than this. */
const [CHANGE_STEP, LONGEST_CHANGE] = [15 * MINUTE, 180 * MINUTE];

/** In the order of `getUTCDay`. */
const WEEKDAYS: readonly Weekday[] = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];

/**
 * What a zone's clocks show, as milliseconds since they showed 1970. It stands still through an hour that they repeat,
 * so that no window opens twice.
 */
export function clockTimeAt(ctx: Pick<Context, 'localTime'>, zone: string, moment: number): number {
  const offsetAt = (time: number): number => ctx.localTime(zone, time).offset;
  const [offset, former] = [offsetAt(moment), offsetAt(moment - LONGEST_CHANGE)];
  if (former <= offset) return moment + offset;
  let change = moment - (moment % CHANGE_STEP);
  while (offsetAt(change - 1) === offset) change -= CHANGE_STEP;
  return Math.max(moment + offset, change - 1 + former);
}

/** If the window is open at a clock time, a name for this opening of it. On another day it has another. */
export function openingOf({ on, off, days }: Window, clockTime: number): string | undefined {
  const start = millisecondsOf(on);
  const opened = Math.floor((clockTime - start) / DAY) * DAY + start;
  const closes = opened + ((millisecondsOf(off) - start + DAY) % DAY || DAY);
  const weekday = WEEKDAYS[new Date(opened).getUTCDay()] as Weekday;
  return clockTime < closes && (days?.includes(weekday) ?? true) ? `${opened}-${closes}` : undefined;
}

function millisecondsOf(timeOfDay: string): number {
  const [hours, minutes] = timeOfDay.split(':');
  return (Number(hours) * 60 + Number(minutes)) * MINUTE;
}

/** A key that was ignored, such as a mistyped `days`, would have the relay on when it should not be. */
export function checkWindow(window: Window): void {
  const refuse = (problem: string): never => {
    throw new Error(`config.schedule ${problem}.`);
  };
  if (window?.constructor !== Object) refuse('must hold windows such as { "on": "06:30", "off": "07:00" }');
  const { relay: _, on, off, days = WEEKDAYS, ...unknown } = window;
  for (const key of Object.keys(unknown)) refuse(`has a window with "${key}". A window has relay, on, off and days`);
  for (const time of off === '24:00' ? [on] : [on, off])
    if (typeof time !== 'string' || !/^([01]?\d|2[0-3]):[0-5]\d$/.test(time))
      refuse(`needs "on" and "off" as times such as "06:30", not ${JSON.stringify(time)}`);
  if (millisecondsOf(on) === millisecondsOf(off))
    refuse(`has "on" and "off" both at ${on}. A whole day is from "00:00" to "24:00"`);
  if (!Array.isArray(days) || days.length === 0 || !days.every((day) => WEEKDAYS.includes(day)))
    refuse(`needs "days" as a list of some of ${WEEKDAYS.join(', ')}, not ${JSON.stringify(days)}`);
}
