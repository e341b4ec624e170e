/** Runs a job on demand, never twice at once. Requests that come during a run share the next one. */
export class SingleFlight {
  #waiting: (() => void)[] = [];
  #isWanted = false;
  #isRunning = false;
  #hasThrown = false;

  /**
   * @param job says whether it succeeded. If not, callers of `next` keep waiting for a later run
   * @param onError is told of the first in a series of runs that throw. Such a run counts as failed
   */
  constructor(
    private readonly job: () => Promise<boolean>,
    private readonly onError?: (error: unknown) => void,
  ) {}

  ask(): void {
    this.#isWanted = true;
    if (!this.#isRunning) void this.#run();
  }

  /** Resolves once a run that began after this call has succeeded. */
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
      const hasSucceeded = await this.job();
      this.#hasThrown = false;
      return hasSucceeded;
    } catch (error) {
      if (!this.onError) throw error;
      if (!this.#hasThrown) this.onError(error);
      this.#hasThrown = true;
      return false;
    }
  }
}
