import * as v from 'valibot';
import { checked } from '../base/checking.ts';
import { DAY, parseDuration } from '../base/units.ts';

/** `travel` in the manifest: the bounds on a mobile agent. A journey begins when it leaves home. */
export type TravelLimits = {
  /** Milliseconds from the start of a journey. */
  readonly lifetime: number;
  /** Moves in one journey. The move home is never refused for this. */
  readonly hops: number;
  /** Copies of it, and of its copies, alive at once. */
  readonly copies: number;
};

export const upTo = (least: number, most: number) =>
  v.pipe(v.number(), v.integer(), v.minValue(least), v.maxValue(most));

export const LONGEST_JOURNEY = 366 * DAY;
export const LIMIT_FIELDS = { lifetime: upTo(1000, LONGEST_JOURNEY), hops: upTo(0, 1_000_000), copies: upTo(0, 1000) };
export const DEFAULT_LIMITS: TravelLimits = { lifetime: DAY, hops: 100, copies: 8 };

const WRITTEN = v.strictObject({
  lifetime: v.optional(v.pipe(v.unknown(), v.transform(parseDuration), LIMIT_FIELDS.lifetime)),
  hops: v.optional(LIMIT_FIELDS.hops),
  copies: v.optional(LIMIT_FIELDS.copies),
});

/** Reads `travel` in `agent.json`. */
export function parseLimits(fields: unknown): TravelLimits {
  return { ...DEFAULT_LIMITS, ...checked(WRITTEN, fields, 'the limits') };
}
