/** A delay that grows with each failure, up to a limit. */
export class Backoff {
  /** The delay that `next` will return. */
  delay: number;

  constructor(
    readonly first: number,
    private readonly longest: number,
    private readonly growth = 2,
  ) {
    this.delay = first;
  }

  /** Returns the present delay, and lengthens it for the next time. */
  next(): number {
    const { delay } = this;
    this.delay = Math.min(this.longest, this.growth * delay);
    return delay;
  }

  reset(): void {
    this.delay = this.first;
  }
}
