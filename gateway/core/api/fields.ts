import * as v from 'valibot';
import { count, milliseconds } from '../../../runtime/node/api/route.ts';

/** From 1 to `most`. */
export const upTo = (most: number, fallback: number) => v.optional(v.pipe(count(most), v.minValue(1)), fallback);

/** For how many milliseconds a call waits for news. */
export const waitField = v.optional(milliseconds, 0);
