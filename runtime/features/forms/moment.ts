import { refuse } from '../../base/errors.ts';
import { DAY, HOUR, MINUTE } from '../../base/units.ts';
import { offsetAt } from '../../engine/time-zones.ts';
import { couldBeDate, isDayWord, readDate } from './date.ts';
import { plainly } from './keyboard.ts';

/** When and where something was typed, which is what `14:30` and `yesterday` depend on. */
export interface Setting {
  readonly now: number;
  /** Such as `Europe/Lisbon`. */
  readonly zone: string;
  /** If `now` is only a device's own guess, the run of the device in which it was made. */
  readonly guessedIn?: number;
}

/** A clock that shows an earlier date has not been set since its device booted. */
const EARLIEST_NOW = Date.UTC(2025, 0);

const AGO = /^(\d{1,4}) ?(m|mins?|minutes?|h|hrs?|hours?) ago$/;
const HALF = String.raw` ?(?<half>[ap])\.?m\.?`;
const OFFSET = String.raw`(?: ?(?<offset>z|utc|(?:utc)?[+-](?:0\d|1[0-4])(?::?[0-5]\d)?))?`;
/** Tried in order: the later ones could also match a part of a date. */
const TIMES = [
  String.raw`(?<hour>\d\d?)[:時时](?<minute>\d\d)(?:分|:(?<second>\d\d)(?:\.\d+)?)?(?:${HALF})?${OFFSET}(?= |,|$)`,
  String.raw`(?<hour>\d\d?)h(?<minute>\d\d)?${OFFSET}(?= |,|$)`,
  String.raw`(?<hour>\d\d?)(?:\.(?<minute>\d\d))?${HALF}${OFFSET}(?= |,|$)`,
  String.raw`(?<hour>\d\d?)(?<dot>\.)(?<minute>\d\d)${OFFSET}$`,
  String.raw`(?<hour>\d\d)(?<joined>)(?<minute>\d\d)${OFFSET}$`,
].map((pattern) => new RegExp(`(?<=^|[ ,日])(?:at )?${pattern}`));

const UNTIL = ' ?(?:-|to|till|until) ?';
const SPAN = new RegExp(
  [
    String.raw`\d(?:[:h]\d\d|h| ?[ap]\.?m\.?)${UNTIL}\d`,
    String.raw`(?:^| )\d\d?${UNTIL}\d\d? ?[ap]\.?m\.?$`,
    String.raw`(?:^| )\d\d?\.\d\d${UNTIL}\d\d?\.\d\d$`,
  ].join('|'),
);
/** An ISO 8601 timestamp, whose hyphens must not be read as a span of time. */
const TIMESTAMP = /^\d{4}-\d\d-\d\d(?:t\d\d:\d\d| \d\d:\d\d:\d\d)/;

/** What typed text takes from the clock: all of its `time`, as `now` does, its `day`, as `14:30` does, or no more than a year. */
export type TakenFromClock = 'time' | 'day' | 'nothing';

type Time = Partial<Record<'hour' | 'minute' | 'second' | 'half' | 'offset' | 'dot' | 'joined', string>>;

export const isClockSet = (now: number): boolean => now >= EARLIEST_NOW;

/** Reads a date and a time of day as milliseconds since 1970. Without a date it is today. */
export function readMoment(typed: string, { now, zone }: Setting): number {
  const text = tidied(typed);
  const present = (): number =>
    isClockSet(now) ? now : refuse('The clock is not set. Type it all, such as 2030-03-04 14:30.');
  if (text === 'now') return present();
  const [, amount, unit] = AGO.exec(text) ?? [];
  if (unit) return present() - Number(amount) * (unit.startsWith('h') ? HOUR : MINUTE);

  const [date, time] = splitOffTime(text);
  if (!time?.offset && SPAN.test(text)) refuse('That is a span of time. Type one time, such as when it began.');
  const day = readDate(date, () => Math.floor((present() + offsetAt(now, zone)) / DAY) * DAY);
  if (!time) refuse('Add the time, such as 14:30.');
  const local = day + sinceMidnight(time);
  const moments = momentsAt(local, zone);
  if (time.offset) {
    const stated = local - readOffset(time.offset);
    // When the clocks go back and a local time occurs twice, the user is asked to add an offset.
    const picksOne = moments.length > 1 && moments.includes(stated);
    if (time.offset.startsWith('-') && !picksOne && !TIMESTAMP.test(plainly(typed))) {
      refuse(`Is that a span of time? Type one time. For a zone, type UTC${time.offset} after it.`);
    }
    return stated;
  }

  const [moment, again] = moments;
  if (moment === undefined) refuse('The clocks skipped that time when they went forward.');
  if (again === undefined) return moment;
  return refuse(
    `The clocks went back, so that time came twice. Add ${writeOffset(local - moment)} for the first or ${writeOffset(local - again)} for the second.`,
  );
}

/** @param typed text that `readMoment` can read */
export function takenFromClock(typed: string): TakenFromClock {
  const text = tidied(typed);
  if (text === 'now' || AGO.test(text)) return 'time';
  return isDayWord(splitOffTime(text)[0]) ? 'day' : 'nothing';
}

/** Local time to the minute, as text that `readMoment` reads back without asking. */
export function writeMoment(moment: number, zone: string): string {
  const offset = offsetAt(moment, zone);
  const text = new Date(moment + offset).toISOString().slice(0, 16).replace('T', ' ');
  return momentsAt(moment + offset, zone).length > 1 ? `${text} ${writeOffset(offset)}` : text;
}

const tidied = (typed: string): string => plainly(typed).replace(/(?<=\d)t(?=\d)/, ' ');

function splitOffTime(text: string): [date: string, time?: Time] {
  for (const pattern of TIMES) {
    const time: Time | undefined = pattern.exec(text)?.groups;
    if (!time) continue;
    const date = text.replace(pattern, ' ').replace(/^[ ,]+|[ ,]+$/g, '');
    // After a date, four digits are its year.
    if (time.joined !== undefined && !isDayWord(date)) continue;
    if (time.dot && !date && couldBeDate(time.hour ?? '', time.minute ?? '')) {
      refuse(`Is that a date or a time? For a time, type ${time.hour}:${time.minute}.`);
    }
    return [date, time];
  }
  return [text];
}

function sinceMidnight({ hour, minute = '0', second = '0', half }: Time): number {
  const [hours, minutes, seconds] = [Number(hour), Number(minute), Number(second)];
  if ((half ? hours < 1 || hours > 12 : hours > 23) || minutes > 59 || seconds > 59) refuse('There is no such time.');
  return (half ? (hours % 12) + (half === 'p' ? 12 : 0) : hours) * HOUR + minutes * MINUTE + seconds * 1000;
}

/** The moments at which a zone's clocks show a time: none or two on the days when they change. */
function momentsAt(local: number, zone: string): number[] {
  const offsets = new Set([offsetAt(local - DAY, zone), offsetAt(local + DAY, zone)]);
  return [...offsets].map((offset) => local - offset).filter((moment) => moment + offsetAt(moment, zone) === local);
}

function readOffset(text: string): number {
  const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d):?(\d\d)?/.exec(text) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * HOUR + Number(minutes) * MINUTE);
}

const writeOffset = (offset: number): string =>
  (offset < 0 ? '-' : '+') + new Date(Math.abs(offset)).toISOString().slice(11, 16);
