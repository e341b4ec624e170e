/** Does one job again and again, never twice at once. Requests that come meanwhile share the next round. */
export class SingleFlight {
  #waiting: (() => void)[] = [];
  #isWanted = false;
  #isRunning = false;
  #hasThrown = false;

  /**
   * @param round says whether it got through. If not, those who waited for it wait for the next that is asked for
   * @param onError for a round that may throw, which then has not got through. It hears once of a run of such rounds
   */
  constructor(
    private readonly round: () => Promise<boolean>,
    private readonly onError?: (error: unknown) => void,
  ) {}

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
      if (await this.#try()) for (const resolve of served) resolve();
      else this.#waiting = served.concat(this.#waiting);
    }
    this.#isRunning = false;
  }

  async #try(): Promise<boolean> {
    try {
      const hasGotThrough = await this.round();
      this.#hasThrown = false;
      return hasGotThrough;
    } catch (error) {
      if (!this.onError) throw error;
      if (!this.#hasThrown) this.onError(error);
      this.#hasThrown = true;
      return false;
    }
  }
}
