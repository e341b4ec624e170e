import { DAY } from '../../base/units.ts';
import { upTo } from '../../bundle/travel-limits.ts';

/** How long a destination has to get ready, in milliseconds. */
export const MoveTimeout = upTo(1, 30 * DAY);
export const DEFAULT_MOVE_TIMEOUT = 60_000;
