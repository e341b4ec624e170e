import type { Clock } from '../clock.ts';

/** Smaller corrections are not worth moving timers for. */
const NOTICEABLE_SHIFT = 1000;

/**
 * The date, as a node tells it to its agents. A device may boot in 1970, so it learns the gateway's time and carries
 * on from there by its monotonic clock, which no jump of its own clock can move.
 */
export class NodeTime {
  #offset: number;
  #isLearnt = false;
  readonly #listeners: ((shift: number) => void)[] = [];

  constructor(
    private readonly clock: Clock,
    private readonly trustsOwnClock: boolean,
  ) {
    this.#offset = clock.wall() - clock.monotonic();
  }

  get isKnown(): boolean {
    return this.#isLearnt || this.trustsOwnClock;
  }

  now(): number {
    const usesWall = this.trustsOwnClock && !this.#isLearnt;
    return Math.floor(usesWall ? this.clock.wall() : this.#offset + this.clock.monotonic());
  }

  learn(now: number): void {
    const shift = now - this.now();
    const wasKnown = this.isKnown;
    this.#offset = now - this.clock.monotonic();
    this.#isLearnt = true;
    if (!wasKnown || Math.abs(shift) > NOTICEABLE_SHIFT) for (const listener of this.#listeners) listener(shift);
  }

  onShift(listener: (shift: number) => void): void {
    this.#listeners.push(listener);
  }
}
