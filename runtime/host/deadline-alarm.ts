import { Alarm } from '../base/clock.ts';
import type { Services } from './services.ts';

/** Whatever holds the deadlines is searched no more often than this. */
const LEAST_GAP = 250;

/** Rings once the earliest deadline that it has been told of has passed, and then forgets them all. */
export class DeadlineAlarm {
  readonly #alarm: Alarm;
  #earliest = Number.POSITIVE_INFINITY;

  constructor(
    private readonly services: Pick<Services, 'clock' | 'time'>,
    ring: () => void,
  ) {
    this.#alarm = new Alarm(services.clock, () => {
      this.clear();
      ring();
    });
  }

  /** Does nothing on a node that does not know the time. */
  watch(deadline: number): void {
    const { time } = this.services;
    if (deadline >= this.#earliest || !time.isKnown) return;
    this.#earliest = deadline;
    this.#alarm.set(Math.max(LEAST_GAP, deadline + 1 - time.deadlineNow()));
  }

  clear(): void {
    this.#earliest = Number.POSITIVE_INFINITY;
    this.#alarm.clear();
  }
}
