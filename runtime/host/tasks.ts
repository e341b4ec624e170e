import type { Failure, Question } from '../acl/replies.ts';
import { formatDuration } from '../base/units.ts';
import type { Value } from '../encoding/value.ts';
import type { Problem } from '../sdk/abi.ts';
import { subkey } from '../store/table.ts';
import type { Agent, Task, Wait } from './agent.ts';
import type { HostEvents } from './extension.ts';
import type { Mailboxes } from './mailboxes.ts';
import type { Services } from './services.ts';
import { TASKS } from './tables.ts';

const MAX_OPEN_TASKS = 1024;

const keyOf = (agent: Agent, task: Task): string => subkey(agent.name, String(task.id));

const interrupted = (why: string): Failure => ({
  code: 'interrupted',
  message: `${why} while the request was being served. Part of it may have been done.`,
});

/** Handlers that are awaiting something. Only the request is stored, so that its sender can be told after a restart. */
export class Tasks {
  constructor(
    private readonly services: Services,
    private readonly mail: Mailboxes,
    private readonly events: HostEvents,
  ) {}

  /** A task that the last run left open can never go on. */
  failStored(agent: Agent, id: string, question: Question): void {
    TASKS.delete(this.services.journal, subkey(agent.name, id));
    this.mail.fail(agent, question, interrupted('the node restarted'));
  }

  open(agent: Agent, task: Task): void {
    agent.tasks ??= new Map();
    agent.tasks.set(task.id, task);
    if (task.question) {
      const { sender, replyTo, replyWith, conversationId, protocol, ontology, priority } = task.question;
      const question: Question = { sender, replyTo, replyWith, conversationId, protocol, ontology, priority };
      TASKS.putLazy(this.services.journal, keyOf(agent, task), question);
    }
    if (agent.tasks.size <= MAX_OPEN_TASKS) return;
    const [oldest] = agent.tasks.values();
    this.fail(agent, oldest as Task, { code: 'quota', message: `more than ${MAX_OPEN_TASKS} handlers were waiting.` });
  }

  /** @returns whether it was still open */
  close(agent: Agent, task: Task): boolean {
    if (!agent.tasks?.delete(task.id)) return false;
    if (agent.tasks.size === 0) agent.tasks = undefined;
    if (task.question) TASKS.retract(this.services.journal, keyOf(agent, task));
    return true;
  }

  /** Ends an open task: whoever asked is told, and nothing that it awaits will wake it. */
  fail(agent: Agent, task: Task, failure: Failure): void {
    if (!this.close(agent, task)) return;
    if (task.question) this.mail.fail(agent, task.question, failure);
    const waits = [...(agent.waits?.values() ?? [])].filter((wait) => wait.task === task).map(({ id }) => id);
    this.abandon(agent, waits);
  }

  /** Drops waits here, and has the agent drop its side of them. */
  abandon(agent: Agent, waits: readonly number[]): void {
    if (waits.length === 0) return;
    for (const id of waits) this.endWait(agent, id);
    agent.addEvent({ kind: 'forget', waits });
  }

  /** Fails every task, since the agent's heap and its continuations are about to be dropped. */
  interruptAll(agent: Agent, why: string): void {
    for (const task of [...(agent.tasks?.values() ?? [])]) this.fail(agent, task, interrupted(why));
    for (const id of [...(agent.waits?.keys() ?? [])]) this.endWait(agent, id);
    agent.removeEvents(({ kind }) => kind === 'forget' || kind === 'link');
  }

  beginWait(agent: Agent, wait: Wait): void {
    agent.waits ??= new Map();
    agent.waits.set(wait.id, wait);
    if (!Number.isFinite(wait.milliseconds)) return;
    wait.cancel = this.services.clock.after(wait.milliseconds, () => {
      const message = `${wait.peer} did not answer within ${formatDuration(wait.milliseconds)}.`;
      this.resume(agent, wait, undefined, wait.peer === undefined ? undefined : { code: 'timeout', message });
    });
  }

  /** Queues the turn that ends a wait, unless the wait has ended already. */
  resume(agent: Agent, wait: Wait, result: Value | undefined, problem?: Problem): void {
    if (agent.waits?.get(wait.id) !== wait) return;
    agent.addEvent({ kind: 'wake', wait, problem, result });
    this.events.due.emit(agent);
  }

  endWait(agent: Agent, id: number): void {
    const wait = agent.waits?.get(id);
    if (!wait) return;
    wait.cancel?.();
    agent.removeEvents((event) => event.kind === 'wake' && event.wait === wait);
    agent.waits?.delete(id);
    if (agent.waits?.size === 0) agent.waits = undefined;
  }
}
