import type { SliceResult } from '../engine/slice.ts';
import type { Agent, Task } from './agent.ts';
import type { AgentTurn } from './turn.ts';

/** For a handler that nobody asked for, such as a timer's: whatever else works, that job is not being done. */
const OF_ONE_HANDLER = 3;
/** For all handlers together. A failed request may be its sender's fault, and its sender hears of it. */
const OF_ALL = 5;
/** This many more, so that a rollback comes first, and the last good version takes over with no flicker. */
const ON_PROBATION = 3;

/** Tells when an agent keeps failing, and so is no longer in control of its outputs. */
export class FailureRun {
  #inARow = 0;
  readonly #byHandler = new Map<string, number>();
  readonly #handlers = new WeakMap<Task, string>();

  /** @returns how it keeps failing, if it does */
  observe({ timers, deployment }: Agent, { done, failed }: SliceResult<AgentTurn>): string | undefined {
    for (const turn of done) {
      if (turn.openedTask) this.#handlers.set(turn.openedTask, this.#handlerOf(turn, undefined));
      for (const task of turn.finishedTasks) {
        this.#inARow = 0;
        this.#byHandler.delete(this.#handlerOf(turn, task));
      }
    }
    if (!failed) return undefined;
    const { turn, fault } = failed;
    const task = turn.failedTask ?? turn.task;
    const { code } = turn.explain(fault);
    // Turning down bad commands is no failing in an agent whose timers show whether it works.
    if (task?.question && code === 'handler-error' && timers) return undefined;
    const handler = this.#handlerOf(turn, task);
    const count = task?.question ? 0 : (this.#byHandler.get(handler) ?? 0) + 1;
    if (count > 0) this.#byHandler.set(handler, count);
    const grace = deployment.probation?.fallback ? ON_PROBATION : 0;
    const isFailing = ++this.#inARow >= OF_ALL + grace || count >= OF_ONE_HANDLER + grace;
    return isFailing ? `${handler} ended with ${code}` : undefined;
  }

  #handlerOf(turn: AgentTurn, task: Task | undefined): string {
    return (task && this.#handlers.get(task)) ?? turn.handler;
  }
}
