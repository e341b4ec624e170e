const REMEMBERED = 8;

/** The boots of a device that have held a session. One cannot come back after a later one, unless they are two machines. */
export class Boots {
  /** The boot that is known to be a copy. */
  clone: number | undefined;
  /** Latest last. */
  readonly #runs: number[] = [];

  get latest(): number | undefined {
    return this.#runs.at(-1);
  }

  /** @returns whether this shows that there is a copy */
  note(run: number): boolean {
    const { latest } = this;
    if (latest === run) return false;
    const hasComeBack = this.#runs.includes(run);
    if (hasComeBack) this.clone = latest;
    if (this.#runs.push(run) > REMEMBERED) this.#runs.shift();
    return hasComeBack;
  }
}
