import { Backoff } from './backoff.ts';
import { Alarm, type Clock } from './clock.ts';

const SHORTEST_HOLD = 30_000;
const LONGEST_HOLD = 900_000;
/** A trouble that comes back within this long of its end is flapping. */
const MEMORY = 3_600_000;

/**
 * Flap damping: delays the report that a trouble is over, and for twice as long each time that it returns. So a
 * flapping trouble costs a few reports an hour, while its start is always reported at once.
 */
export class Damping {
  readonly #alarm: Alarm;
  readonly #hold = new Backoff(SHORTEST_HOLD, LONGEST_HOLD);
  #endedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly clock: Clock,
    onOver: () => void,
  ) {
    this.#alarm = new Alarm(clock, () => {
      this.#endedAt = clock.monotonic();
      this.#hold.next();
      onOver();
    });
  }

  /** It has ended lately, so a return would count as flapping. */
  get isRecent(): boolean {
    return this.clock.monotonic() - this.#endedAt <= MEMORY;
  }

  /** The trouble is there, still or again. */
  persist(): void {
    this.#alarm.clear();
  }

  /** The trouble is gone for now. */
  abate(): void {
    if (this.#alarm.isSet) return;
    if (!this.isRecent) this.#hold.reset();
    this.#alarm.set(this.#hold.delay);
  }

  close(): void {
    this.#alarm.clear();
  }
}
