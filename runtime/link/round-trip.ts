import { Backoff } from '../base/backoff.ts';

/** Estimates how long an answer takes, as TCP does (RFC 6298). */
export class RoundTrip {
  /** Multiplies the timeout. Advance it at each timeout; a sample resets it. */
  readonly backoff: Backoff;
  #smoothed: number | undefined;
  #variation = 0;

  constructor(
    private readonly firstGuess: number,
    private readonly margin: number,
    largestFactor: number,
  ) {
    this.backoff = new Backoff(1, largestFactor);
  }

  /** How long to wait before sending again. */
  get timeout(): number {
    const estimate =
      this.#smoothed === undefined ? this.firstGuess : this.#smoothed + 4 * this.#variation + this.margin;
    return estimate * this.backoff.delay;
  }

  sample(milliseconds: number): void {
    const smoothed = this.#smoothed ?? milliseconds;
    const error = Math.abs(smoothed - milliseconds);
    this.#variation = this.#smoothed === undefined ? milliseconds / 2 : 0.75 * this.#variation + 0.25 * error;
    this.#smoothed = 0.875 * smoothed + 0.125 * milliseconds;
    this.backoff.reset();
  }
}
