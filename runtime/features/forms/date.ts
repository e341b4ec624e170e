import { refuse } from '../../base/errors.ts';
import { DAY } from '../../base/units.ts';

/* A day is held as its midnight on a clock that has no zone. */

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const DAYS_FROM_TODAY = new Map([
  ['', 0],
  ['today', 0],
  ['yesterday', -1],
  ['tomorrow', 1],
]);

type DayOfYear = readonly [month: number, day: number];

export const isDayWord = (text: string): boolean => DAYS_FROM_TODAY.has(text);

/** @param today asked for only if the text leaves the day or the year open */
export function readDate(text: string, today: () => number): number {
  const offset = DAYS_FROM_TODAY.get(text);
  if (offset !== undefined) return today() + offset * DAY;

  const parts: string[] = text.replace(/(?<=\d)(st|nd|rd|th)\b/g, '').match(/\d+|[^\d ,./年月日-]+/g) ?? [];
  const isYearFirst = /^\d{4}$/.test(parts[0] ?? '');
  const year = parts.length === 3 ? (isYearFirst ? parts.shift() : parts.pop()) : undefined;
  const [first = '', second = ''] = parts;
  const readings = parts.length === 2 ? daysOfYear(first, second, isYearFirst || text.includes('月')) : [];
  if (readings.length === 0) refuse('Type a date and time, such as 14:30 or 4 Mar 14:30.');
  if (year !== undefined && !/^[1-9]\d{3}$/.test(year)) refuse('Type the year with four digits.');

  const [reading, other] = readings.filter(isInSomeYear);
  if (!reading) refuse('There is no such date.');
  if (other && other[0] !== reading[0])
    refuse(`Is that ${nameOf(reading)} or ${nameOf(other)}? Type the month's name.`);
  const date = year === undefined ? nearest(reading, today()) : dateOf(Number(year), reading);
  return date ?? refuse('There is no such date.');
}

/** Whether two numbers could be a day and a month, in either order. */
export const couldBeDate = (first: string, second: string): boolean => daysOfYear(first, second).some(isInSomeYear);

function daysOfYear(first: string, second: string, isMonthFirst = false): DayOfYear[] {
  const monthFirst: DayOfYear = [monthOf(first), Number(second)];
  const dayFirst: DayOfYear = [monthOf(second), Number(first)];
  return (isMonthFirst ? [monthFirst] : [dayFirst, monthFirst]).filter((reading) => !reading.some(Number.isNaN));
}

function monthOf(word: string): number {
  const index = word.length < 3 ? -1 : MONTHS.findIndex((name) => name.toLowerCase().startsWith(word));
  return index < 0 ? Number(word) : index + 1;
}

function dateOf(year: number, [month, day]: DayOfYear): number | undefined {
  const date = new Date(Date.UTC(year, month - 1, day));
  return date.getUTCMonth() === month - 1 && date.getUTCDate() === day ? date.getTime() : undefined;
}

/** So that `31 Dec`, typed on New Year's Day, is yesterday. */
function nearest(reading: DayOfYear, today: number): number | undefined {
  const year = new Date(today).getUTCFullYear();
  const dates = [year - 1, year, year + 1].flatMap((candidate) => dateOf(candidate, reading) ?? []);
  return dates.find((date) => Math.abs(date - today) <= 183 * DAY);
}

const isInSomeYear = (reading: DayOfYear): boolean => dateOf(2000, reading) !== undefined;
const nameOf = ([month, day]: DayOfYear): string => `${day} ${MONTHS[month - 1]?.slice(0, 3)}`;
