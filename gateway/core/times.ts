import * as v from 'valibot';
import { isMoment, MOMENT_EXAMPLE } from '../../runtime/acl/message.ts';

/** A clock that was never set starts in 1970, or in 2000. */
const EARLIEST_TIME = Date.UTC(2001, 0);
const CLOCK_TOLERANCE = 600_000;

export const isoTime = (milliseconds: number): string => new Date(milliseconds).toISOString();

export const isPossibleTime = (time: number, now: number): boolean =>
  time >= EARLIEST_TIME && time <= now + CLOCK_TOLERANCE;

/** A time in a call to the API. */
export const Moment = v.pipe(
  v.string(),
  v.check((time) => isMoment(time), `expected a time with a zone, such as ${MOMENT_EXAMPLE}`),
  v.transform(Date.parse),
);
