import * as v from 'valibot';
import { count, milliseconds } from '../../../runtime/node/api/route.ts';

/** From 1 to `most`. */
export const upTo = (most: number, fallback: number) => v.optional(v.pipe(count(most), v.minValue(1)), fallback);

/** For how many milliseconds a call waits for news. */
export const waitField = v.optional(milliseconds, 0);

/** For a call that waits for what is newer than `after`. */
export const FOLLOW_FIELDS = { after: v.optional(count(), 0), wait: waitField };

/** For a call that gives a list a page at a time. */
export const PAGE_FIELDS = { after: v.optional(count()), limit: upTo(1000, 100) };
