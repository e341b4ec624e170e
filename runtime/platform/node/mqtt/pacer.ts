import { Alarm, type Clock } from '../../../base/clock.ts';
import { Queue } from '../../../base/queue.ts';

/** Spreads publishes out, so that no second holds more of them than a broker takes. AWS IoT discards the rest. */
export class Pacer {
  #waiting = new Queue<() => void>();
  #left: number;
  readonly #burst: number;
  readonly #period: number;
  readonly #nextPeriod: Alarm;

  /** @param onRoom runs when a period begins and nothing is waiting any more */
  constructor(clock: Clock, perSecond: number, onRoom: () => void = () => undefined) {
    this.#left = this.#burst = Math.max(1, Math.floor(perSecond / 11));
    // Any one second can overlap one more period than fits into it whole.
    this.#period = 1000 / (Math.floor(perSecond / this.#burst) - 1);
    this.#nextPeriod = new Alarm(clock, () => {
      this.#left = this.#burst;
      while (this.hasRoom && this.backlog > 0) this.#spend(this.#waiting.shift() as () => void);
      if (this.hasRoom) onRoom();
    });
  }

  get hasRoom(): boolean {
    return this.#left > 0;
  }

  get backlog(): number {
    return this.#waiting.length;
  }

  /** Publishes are made in the order given. */
  run(publish: () => void): void {
    if (this.hasRoom) this.#spend(publish);
    else this.#waiting.push(publish);
  }

  /** Forgets what is waiting. */
  clear(): void {
    this.#waiting = new Queue();
    this.#left = this.#burst;
    this.#nextPeriod.clear();
  }

  #spend(publish: () => void): void {
    this.#left--;
    if (!this.#nextPeriod.isSet) this.#nextPeriod.set(this.#period);
    publish();
  }
}
