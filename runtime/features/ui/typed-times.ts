import { attempt } from '../../base/attempt.ts';
import { DAY, HOUR } from '../../base/units.ts';
import { type Entry, readForm } from '../forms/input.ts';
import { readMoment, type TakenFromClock, takenFromClock } from '../forms/moment.ts';
import type { TypedTime } from '../reports/time-corrector.ts';
import type { Sheet } from './sheet.ts';

/* What becomes of the times in a form when its device learns that its clock was wrong. */

/** A clock that is out by less than this showed its user the right day, so `23:50` stays on that day. */
const DRIFT = 2 * HOUR;

/** The sheet once its device has learnt that its clock was `shift` behind during `run`, if that changes it. */
export function withTimeLearnt<Item extends Sheet>(sheet: Item, run: number, shift: number): Item | undefined {
  const corrected = Object.entries(sheet.entries)
    .filter(([, { guessedIn }]) => guessedIn === run)
    .map(([name, entry]) => [name, withClockShifted(entry, shift)]);
  return corrected.length > 0
    ? { ...sheet, entries: { ...sheet.entries, ...Object.fromEntries(corrected) } }
    : undefined;
}

/** The answer on a sheet that gives this moment, to the second, if there is one. */
export function typedTimeIn({ form, entries }: Sheet, moment: number, run: number): TypedTime | undefined {
  const { fields, values } = readForm(form, entries);
  const givesMoment = (name: string): boolean => Math.floor(Number(values[name]) / 1000) * 1000 === moment;
  const answer = fields.find(({ name, field }) => field.type === 'datetime' && givesMoment(name));
  const entry = answer && entries[answer.name];
  if (!entry) return undefined;
  return {
    isSure: !restsOnGuess(entry),
    after: (shift) => (entry.guessedIn === run ? momentOf(withClockShifted(entry, shift)) : undefined),
  };
}

/** Whether an entry's meaning depends on a clock that may have been wrong. */
export const restsOnGuess = (entry: Entry): boolean => entry.guessedIn !== undefined && takenBy(entry) !== 'nothing';

function withClockShifted(entry: Entry, shift: number): Entry {
  const { input, now, zone } = entry;
  const asTyped = { input, now, zone };
  const shifted = { input, now: now + shift, zone };
  if (takenBy(entry) !== 'day' || Math.abs(shift) >= DAY) return shifted;
  // Only the clock has crossed midnight, if that would turn a time that had passed into one that is still to come.
  return Math.abs(shift) < DRIFT || (hasPassed(asTyped) && !hasPassed(shifted)) ? asTyped : shifted;
}

const momentOf = (entry: Entry): number | undefined => attempt(() => readMoment(String(entry.input), entry)).value;
const hasPassed = (entry: Entry): boolean => Number(momentOf(entry)) <= entry.now;

const takenBy = ({ input }: Entry): TakenFromClock => attempt(() => takenFromClock(String(input))).value ?? 'nothing';
