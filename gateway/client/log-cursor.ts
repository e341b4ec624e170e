import type { LogLine } from '../../runtime/host/log-buffer.ts';
import type { Result } from './calls.ts';

export interface LogNews {
  readonly lines: readonly LogLine[];
  /** These lines are from another boot than the ones before: the node has restarted, or the agent has moved. */
  readonly isAnotherRun: boolean;
}

/** How far a follower has read in a log. The command and the console share it. */
export class LogCursor {
  /** Kept for each boot, since an agent can come back to a node that it has left. */
  readonly #lastNumbers = new Map<number | undefined, number>();
  #run: number | undefined;

  /** The fields of the next call. */
  get query(): { readonly after?: number; readonly run?: number } {
    return { after: this.#lastNumbers.get(this.#run), run: this.#run };
  }

  advance({ lines, run }: Result<'GET', 'nodes/:node/logs'>): LogNews {
    const isAnotherRun = this.#lastNumbers.size > 0 && run !== this.#run;
    const last = this.#lastNumbers.get(run) ?? 0;
    const fresh = lines.filter(({ number }) => number > last);
    this.#run = run;
    this.#lastNumbers.set(run, fresh.at(-1)?.number ?? last);
    return { lines: fresh, isAnotherRun };
  }
}

export const ANOTHER_RUN = 'The node has restarted, or the agent has moved. Lines written just before may be missing.';
