const REMEMBERED = 8;

/** The boots of a device that have held a session. If an earlier boot returns, two machines share the device's key. */
export class Boots {
  /** The boot that is known to run on a copy of the data folder. */
  clone: number | undefined;
  /** Latest last. */
  readonly #runs: number[] = [];

  get latest(): number | undefined {
    return this.#runs.at(-1);
  }

  /** @returns whether an earlier boot has returned */
  note(run: number): boolean {
    const { latest } = this;
    if (latest === run) return false;
    const hasComeBack = this.#runs.includes(run);
    if (hasComeBack) this.clone = latest;
    if (this.#runs.push(run) > REMEMBERED) this.#runs.shift();
    return hasComeBack;
  }
}
