/** Does one job again and again, never twice at once. Requests that come meanwhile share the next round. */
export class Rounds {
  #waiting: (() => void)[] = [];
  #isWanted = false;
  #isRunning = false;

  /** @param round says whether it got through. If not, those who waited for it wait for the next that is asked for */
  constructor(private readonly round: () => Promise<boolean>) {}

  ask(): void {
    this.#isWanted = true;
    if (!this.#isRunning) void this.#run();
  }

  /** Resolves once a round that began after this call has got through. */
  next(): Promise<void> {
    return new Promise((resolve) => {
      this.#waiting.push(resolve);
      this.ask();
    });
  }

  async #run(): Promise<void> {
    this.#isRunning = true;
    while (this.#isWanted) {
      this.#isWanted = false;
      const served = this.#waiting;
      this.#waiting = [];
      if (await this.round()) for (const resolve of served) resolve();
      else this.#waiting = served.concat(this.#waiting);
    }
    this.#isRunning = false;
  }
}
