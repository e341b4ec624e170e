import { setTimeout as delay } from 'node:timers/promises';
import { MidgeError } from '../../runtime/base/errors.ts';
import { ApiClient, type ApiOptions } from '../api-client.ts';
import { remark } from '../terminal.ts';

/** How long one call waits for news. */
const LONGEST_WAIT = 60_000;
const RETRY_PAUSE = 1000;

export type FollowOptions = ApiOptions & { readonly follow?: true };

/** Asks again for as long as the gateway, or the device behind it, cannot be reached. It says so once. */
export async function throughOutage<Result>(ask: () => Promise<Result>): Promise<Result> {
  for (let hasWarned = false; ; hasWarned = true) {
    try {
      return await ask();
    } catch (error) {
      if (!(error instanceof MidgeError && error.code === 'unreachable')) throw error;
      if (!hasWarned) remark(`warning: ${error.message} Trying again.`);
      await delay(RETRY_PAUSE);
    }
  }
}

/** Reads a list that `--follow` goes on reading. Its numbers are stored, so a node that restarts is waited for. */
export class Follower {
  readonly #api: ApiClient;
  #wasAnswered = false;

  constructor(private readonly options: FollowOptions) {
    this.#api = new ApiClient(options);
  }

  async read<Result>(path: string, query: Record<string, unknown>): Promise<Result> {
    const ask = (): Promise<Result> => this.#api.get(path, query);
    const result = await (this.#isPatient ? throughOutage(ask) : ask());
    this.#wasAnswered = true;
    return result;
  }

  /** With `--follow`, this waits until there is something past `after`. */
  news<Result>(path: string, query: Record<string, unknown>): Promise<Result> {
    return this.read(path, { ...query, wait: this.#isPatient ? LONGEST_WAIT : undefined });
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

  /** The first call must not wait: an address that never answers is a mistake, and one that stops is an outage. */
  get #isPatient(): boolean {
    return this.options.follow === true && this.#wasAnswered;
  }
}
