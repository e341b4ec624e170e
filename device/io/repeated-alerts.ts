import type { Cancel, Clock } from '../../runtime/base/clock.ts';
import { formatDuration, MINUTE } from '../../runtime/base/units.ts';
import type { Severity } from '../../runtime/sdk/types.ts';
import type { PointEvents } from './point-state.ts';

const PERIOD = 10 * MINUTE;
/** How many times in a period the same alert is raised without delay. */
const AT_ONCE = 5;

interface Tally {
  readonly severity: Severity;
  readonly cancel: Cancel;
  count: number;
}

/**
 * A gateway keeps only so many open alerts for a device, so one output that trips every second would silence the rest.
 * Past the first few, its alerts are counted and raised as one. None is dropped.
 */
export class RepeatedAlerts {
  readonly #tallies = new Map<string, Tally>();

  constructor(
    private readonly clock: Clock,
    private readonly events: Pick<PointEvents, 'alert' | 'notice'>,
  ) {}

  raise(text: string, severity: Severity): void {
    const count = ++(this.#tallies.get(text) ?? this.#begin(text, severity, 0)).count;
    const outlook = ` It keeps happening: the next are counted, and told every ${formatDuration(PERIOD)}.`;
    if (count > AT_ONCE) this.events.notice(text, 'warn');
    else this.events.alert(count === AT_ONCE ? text + outlook : text, severity);
  }

  /** Raises all that have been counted, without waiting for their periods to end. */
  flush(): void {
    for (const [text, tally] of this.#tallies) this.#end(text, tally);
  }

  #begin(text: string, severity: Severity, count: number): Tally {
    const cancel = this.clock.after(PERIOD, () => {
      this.#end(text, tally);
      if (tally.count > AT_ONCE) this.#begin(text, severity, AT_ONCE);
    });
    const tally: Tally = { severity, cancel, count };
    this.#tallies.set(text, tally);
    return tally;
  }

  #end(text: string, { severity, cancel, count }: Tally): void {
    const more = count - AT_ONCE;
    cancel();
    this.#tallies.delete(text);
    if (more > 0) this.events.alert(`${text} This happened ${more} more ${more === 1 ? 'time' : 'times'}.`, severity);
  }
}
