/** A delay that doubles with each failure, up to a limit. */
export class Backoff {
  /** The delay that `next` will return. */
  delay: number;

  constructor(
    readonly first: number,
    private readonly longest: number,
  ) {
    this.delay = first;
  }

  /** Returns the present delay, and doubles it for the next time. */
  next(): number {
    const { delay } = this;
    this.delay = Math.min(this.longest, 2 * delay);
    return delay;
  }

  reset(): void {
    this.delay = this.first;
  }
}
