import { replyTo } from '../acl/replies.ts';
import { MidgeError } from '../base/errors.ts';
import type { Value } from '../encoding/value.ts';
import type { Arguments } from '../engine/arguments.ts';
import { Fault, faultFrom, GuestError, outOfMemory, type Thrown } from '../engine/faults.ts';
import { withTrace } from '../engine/program.ts';
import type { Turn } from '../engine/slice.ts';
import type { Answer, Syscall, TurnEvent } from '../sdk/abi.ts';
import type { InternalEvent, Task, Wait } from './agent.ts';
import { Effects } from './effects.ts';
import type { LogLevel } from './log-buffer.ts';
import type { MailEntry } from './mailbox.ts';
import { answer } from './syscalls.ts';
import type { TurnContext } from './turn-context.ts';

const MAX_LOG_LINES = 100;

/** One attempt at a turn, and how it went: what it asked for and logged, and which tasks it finished or failed. */
export class AgentTurn implements Turn {
  readonly effects: Effects;
  logs: (readonly [LogLevel, string])[] | undefined;
  /** The task whose code threw, which may not be this turn's own. */
  failedTask: Task | undefined;
  /** Set by a call whose effect needs the state as this turn leaves it. No further turn joins the slice. */
  isLast = false;
  /** Addresses that this turn may write to without a grant. */
  allowedReceivers: Set<string> | undefined;
  #locals: Map<unknown, unknown> | undefined;
  #isFinished = false;
  #fault: MidgeError | undefined;
  #refusal: MidgeError | undefined;

  constructor(
    readonly context: TurnContext,
    readonly event: TurnEvent,
    readonly task?: Task,
    readonly cause?: MailEntry | InternalEvent,
    private readonly previous?: AgentTurn,
  ) {
    this.effects = new Effects(context, previous?.effects);
  }

  /** The task that this turn began and did not finish. */
  get openedTask(): Task | undefined {
    return this.#isFinished || this.event[0] === 'resume' ? undefined : this.task;
  }

  /** The tasks that ran to their end in this turn. */
  get finishedTasks(): Task[] {
    const others = this.effects.all.flatMap((effect) => (effect.kind === 'finish' ? [effect.task] : []));
    return this.task && this.#isFinished ? [this.task, ...others] : others;
  }

  get bundle(): string {
    return this.context.app.id;
  }

  /** How to name the code that it runs. */
  get handler(): string {
    const [group, , name] = this.event;
    return typeof name === 'string' && group !== 'resume' ? `"${name}"` : 'a callback';
  }

  /**
   * A feature's state for this turn, made on first use. `create` is also its key, and is given the state of the latest
   * uncommitted turn before this one. It must copy what it needs from that, since this turn may fail.
   */
  local<T>(create: (turn: AgentTurn, earlier: T | undefined) => T): T {
    if (this.#locals?.has(create)) return this.#locals.get(create) as T;
    let earlier: unknown;
    for (let turn = this.previous; turn && earlier === undefined; turn = turn.previous)
      earlier = turn.#locals?.get(create);
    const made = create(this, earlier as T | undefined);
    this.#locals = (this.#locals ?? new Map()).set(create, made);
    return made;
  }

  isHook(name: string): boolean {
    return this.event[0] === 'hook' && this.event[2] === name;
  }

  /** Whether this turn, or an uncommitted one before it, has ended that wait. */
  hasResumed({ id }: Wait): boolean {
    for (let turn: AgentTurn | undefined = this; turn; turn = turn.previous) {
      if (turn.event[0] === 'resume' && turn.event[1] === id) return true;
    }
    return false;
  }

  now(): number {
    return this.context.services.time.now();
  }

  syscall(name: Syscall, args: Arguments): Answer {
    try {
      return answer(this, name, args);
    } catch (error) {
      if (error instanceof MidgeError) this.#refusal = error;
      throw error;
    }
  }

  conclude(hasRunOutOfMemory: boolean, unhandledRejections: readonly Thrown[]): void {
    for (const { message, stack } of unhandledRejections) {
      this.log('error', () => withTrace(`unhandled rejection: ${message}`, stack));
    }
    const { memory } = this.context.app.program;
    // Without memory, QuickJS drops promise jobs, and the handler would wait for ever.
    const mayBeStuck = this.task !== undefined && !this.#isFinished;
    if (hasRunOutOfMemory && (this.#fault || mayBeStuck)) throw outOfMemory(memory);
    if (this.#fault) throw this.#fault;
    // A limit can cut code short at any point, so it fails the turn even where nobody awaits that code.
    for (const thrown of unhandledRejections) {
      const fault = faultFrom(new GuestError(thrown), memory, hasRunOutOfMemory);
      if (fault.code !== 'handler-error') throw fault;
    }
  }

  /** A refusal that the agent did not catch keeps its own code, such as `denied`. */
  explain(fault: Fault): Fault {
    const refusal = this.#refusal;
    if (fault.code !== 'handler-error' || fault.message !== refusal?.message || refusal.code === 'bad-input')
      return fault;
    return new Fault(refusal.code, fault.message, fault.trace);
  }

  /** A handler has returned. An action's result, the second argument, is its reply. */
  finishTask(id: Value | undefined, args: Arguments): undefined {
    const task = this.#findTask(id);
    if (!task) return;
    try {
      if (task.isAction && task.question) {
        const result = args.read(1, 'the result', this.context.services.profile.message);
        this.effects.send(replyTo(task.question, this.context.agent.address, 'inform', result));
      }
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      this.#fault ??= error;
      this.failedTask ??= task;
    }
    if (task === this.task) this.#isFinished = true;
    if (task !== this.task || this.event[0] === 'resume') this.effects.add({ kind: 'finish', task });
  }

  failTask(id: Value | undefined, thrown: Thrown): undefined {
    this.#fault ??= faultFrom(new GuestError(thrown), this.context.app.program.memory, false);
    this.failedTask ??= this.#findTask(id);
  }

  /** @param text is not read if the line is past the quota */
  log(level: LogLevel, text: () => string): void {
    this.logs ??= [];
    if (this.logs.length < MAX_LOG_LINES) this.logs.push([level, text()]);
    else if (this.logs.length === MAX_LOG_LINES)
      this.logs.push(['warn', `quota: one turn may log ${MAX_LOG_LINES} lines. The rest are dropped.`]);
  }

  #findTask(id: Value | undefined): Task | undefined {
    const open = this.context.agent.tasks?.get(id as number);
    for (let turn: AgentTurn | undefined = this; turn && id !== 0 && !open; turn = turn.previous) {
      if (turn.openedTask?.id === id) return turn.openedTask;
    }
    return open;
  }
}
