import { InvalidArgumentError } from 'commander';
import { isMoment, MOMENT_EXAMPLE } from '../../runtime/acl/message.ts';
import { parseDuration } from '../../runtime/base/units.ts';

/** Reads a time with a zone, or a span such as `2h`, which counts from now in the given direction. */
export function timeOr(direction: 'ago' | 'from now'): (text: string) => string {
  return (text) => {
    if (isMoment(text)) return text;
    try {
      return new Date(Date.now() + (direction === 'ago' ? -1 : 1) * parseDuration(text)).toISOString();
    } catch {
      throw new InvalidArgumentError(`expected a time such as ${MOMENT_EXAMPLE}, or 30m, 2h or 1d (${direction}).`);
    }
  };
}
