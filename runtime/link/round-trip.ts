/** Estimates how long an answer takes, as TCP does (RFC 6298). */
export class RoundTrip {
  #smoothed: number | undefined;
  #variation = 0;
  #backOff = 1;

  constructor(
    private readonly firstGuess: number,
    private readonly margin: number,
  ) {}

  /** How long to wait before sending again. */
  get timeout(): number {
    const estimate =
      this.#smoothed === undefined ? this.firstGuess : this.#smoothed + 4 * this.#variation + this.margin;
    return estimate * this.#backOff;
  }

  sample(milliseconds: number): void {
    const smoothed = this.#smoothed ?? milliseconds;
    const error = Math.abs(smoothed - milliseconds);
    this.#variation = this.#smoothed === undefined ? milliseconds / 2 : 0.75 * this.#variation + 0.25 * error;
    this.#smoothed = 0.875 * smoothed + 0.125 * milliseconds;
    this.relax();
  }

  backOff(most: number): void {
    this.#backOff = Math.min(most, this.#backOff * 2);
  }

  relax(): void {
    this.#backOff = 1;
  }
}
