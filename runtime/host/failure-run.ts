import type { SliceResult } from '../engine/slice.ts';
import type { Agent } from './agent.ts';
import type { AgentTurn } from './turn.ts';

/** Failures in a row of one handler that has no sender, such as a timer's. Other handlers' successes do not reset it. */
const OF_ONE_HANDLER = 3;
/** Failures in a row of all handlers together. It is higher, since a failed request may be its sender's fault. */
const OF_ALL = 5;
/** Added to both during a probation, so that a rollback comes first, and the last good version takes over with no flicker. */
const ON_PROBATION = 3;

/** Tells when an agent keeps failing, and so is no longer doing its job or in control of its outputs. */
export class FailureRun {
  #inARow: number;
  readonly #byHandler: Map<string, number>;

  /** @param failingHandlers given for an agent that was failing when its node last ran */
  constructor(failingHandlers?: readonly string[]) {
    this.#inARow = failingHandlers ? OF_ALL : 0;
    this.#byHandler = new Map(failingHandlers?.map((handler) => [handler, OF_ONE_HANDLER]));
  }

  get failingHandlers(): string[] {
    return [...this.#byHandler].filter(([, count]) => count >= OF_ONE_HANDLER).map(([handler]) => handler);
  }

  get isFailing(): boolean {
    return this.#inARow >= OF_ALL || this.failingHandlers.length > 0;
  }

  /** Nothing has failed that has not worked since. */
  get isClean(): boolean {
    return this.#inARow === 0 && this.#byHandler.size === 0;
  }

  /** @returns how it keeps failing, if these turns show that it does */
  observe({ timers, deployment }: Agent, { done, failed }: SliceResult<AgentTurn>): string | undefined {
    for (const turn of done) {
      for (const task of turn.finishedTasks) {
        this.#inARow = 0;
        this.#byHandler.delete(task.handler ?? turn.handler);
      }
    }
    if (!failed) return undefined;
    const { turn, fault } = failed;
    const task = turn.failedTask ?? turn.task;
    const { code } = turn.explain(fault);
    // An agent with timers is judged by those, and may throw to refuse a bad command.
    if (task?.question && code === 'handler-error' && timers) return undefined;
    const handler = task?.handler ?? turn.handler;
    const count = task?.question ? 0 : (this.#byHandler.get(handler) ?? 0) + 1;
    if (count > 0) this.#byHandler.set(handler, count);
    const grace = deployment.probation?.fallback ? ON_PROBATION : 0;
    const isFailing = ++this.#inARow >= OF_ALL + grace || count >= OF_ONE_HANDLER + grace;
    return isFailing ? `${handler} ended with ${code}` : undefined;
  }
}
