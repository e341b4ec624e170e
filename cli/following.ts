import { setTimeout as delay } from 'node:timers/promises';
import { MidgeError } from '../runtime/errors.ts';
import { ApiClient, type ApiOptions } from './api-client.ts';
import { remark } from './terminal.ts';

/** How long one call waits for news. */
const LONGEST_WAIT = 60_000;
const RETRY_PAUSE = 1000;

export type FollowOptions = ApiOptions & { readonly follow?: true };

/** Reads a list that `--follow` goes on reading. Its numbers are stored, so a node that restarts is waited for. */
export class Follower {
  readonly #api: ApiClient;
  #wasAnswered = false;

  constructor(private readonly options: FollowOptions) {
    this.#api = new ApiClient(options);
  }

  /** With `--follow`, this waits until there is something past `after`. */
  async news<Result>(path: string, query: Record<string, unknown>): Promise<Result> {
    for (let hasWarned = false; ; hasWarned = true) {
      try {
        // The first call must not wait: an address that never answers is a mistake, and one that stops is an outage.
        const wait = this.options.follow && this.#wasAnswered ? LONGEST_WAIT : undefined;
        const result = await this.#api.get<Result>(path, { ...query, wait });
        this.#wasAnswered = true;
        return result;
      } catch (error) {
        const isOutage = this.#wasAnswered && error instanceof MidgeError && error.code === 'unreachable';
        if (!this.options.follow || !isOutage) throw error;
        if (!hasWarned) remark(`warning: ${error.message} Trying again.`);
        await delay(RETRY_PAUSE);
      }
    }
  }

  /**
   * @param show prints an answer, and gives the numbers of its changes
   * @returns whether there were any
   */
  async each<Result>(path: string, query: object, show: (answer: Result) => readonly number[]): Promise<boolean> {
    let after = 0;
    do {
      const numbers = show(await this.news<Result>(path, { ...query, after }));
      after = numbers.reduce((latest, number) => Math.max(latest, number), after);
    } while (this.options.follow);
    return after > 0;
  }
}
