import { setTimeout as delay } from 'node:timers/promises';
import { MidgeError } from '../../runtime/base/errors.ts';
import { remark } from '../terminal/output.ts';
import type { ApiOptions } from './client.ts';

/** How long one call waits for news. */
const LONGEST_WAIT = 60_000;
const RETRY_PAUSE = 1000;

export type FollowOptions = ApiOptions & { readonly follow?: true };

/** Makes the calls for a list that `--follow` keeps reading, through outages of the gateway or of a device. */
export class Follower {
  #wasAnswered = false;

  constructor(private readonly options: Pick<FollowOptions, 'follow'>) {}

  /**
   * The first call neither waits nor is retried, so that a wrong name or address is reported at once.
   * @param ask is told how long the call may wait for news
   */
  async read<Result>(ask: (wait?: number) => Promise<Result>): Promise<Result> {
    const result = await (this.options.follow && this.#wasAnswered ? throughOutage(() => ask(LONGEST_WAIT)) : ask());
    this.#wasAnswered = true;
    return result;
  }

  /**
   * @param show reads and prints the changes after `after`, and returns their numbers
   * @returns whether there were any
   */
  async each(show: (query: { after: number; wait?: number }) => Promise<readonly number[]>): Promise<boolean> {
    let after = 0;
    do {
      const numbers = await this.read((wait) => show({ after, wait }));
      after = numbers.reduce((latest, number) => Math.max(latest, number), after);
    } while (this.options.follow);
    return after > 0;
  }
}

/** Retries for as long as the gateway, or the device behind it, cannot be reached. Warns once. */
async function throughOutage<Result>(ask: () => Promise<Result>): Promise<Result> {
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
