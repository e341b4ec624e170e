import { type Parcel, pack } from '../acl/cbor-form.ts';
import type { Message } from '../acl/message.ts';
import { isComplaint, replyTo } from '../acl/replies.ts';
import type { Value } from '../encoding/value.ts';
import { Fault, faultFrom, outOfMemory } from '../engine/faults.ts';
import type { Thrown } from '../engine/heap-reader.ts';
import { type Arguments, GuestError } from '../engine/instance.ts';
import { withTrace } from '../engine/program.ts';
import type { Turn } from '../engine/slice.ts';
import { MidgeError, quote, suggest } from '../errors.ts';
import type { IoUse } from '../io/drivers.ts';
import { isReport } from '../reports/wire-form.ts';
import type { Answer, Syscall, TurnEvent } from '../sdk/abi.ts';
import { type SpaceCall, SpaceCalls } from '../space/calls.ts';
import type { Change } from '../space/items.ts';
import type { InformationSpace } from '../space/space.ts';
import { neighboursQuestion, type Wish, wishFrom } from '../travel/wishes.ts';
import { formatSize } from '../units.ts';
import type { Agent, Chore, Task, Wait } from './agent.ts';
import type { App } from './apps.ts';
import { grantedNames, hasGrant, maySend } from './contacts.ts';
import { parseDaily } from './daily.ts';
import type { Ids } from './ids.ts';
import { LOG_LEVELS, type LogLevel } from './log-book.ts';
import type { Letter } from './mailbox.ts';
import { messageFrom, replyFrom, reportFrom, requestFrom } from './outgoing.ts';
import type { Services } from './services.ts';
import { type Schedule, timerHandlerOf } from './timers.ts';

const MAX_EFFECTS = 1024;
const MAX_LOG_LINES = 100;
/** `console` cuts a line at 2,000 characters, each of up to three bytes. */
const MAX_LOG_BYTES = 8192;
const MAX_WAITS = 1024;
const MAX_SHORT_TEXT = 256;
const MAX_CALL_BYTES = 65_536;
const REQUEST_TIMEOUT = 30_000;
const LONGEST_DELAY = 366 * 86_400_000;

/** Something that a turn has asked for, which happens only if the turn commits. */
export type Effect =
  | { readonly kind: 'send'; readonly parcel: Parcel }
  | { readonly kind: 'timer'; readonly name: string; readonly schedule: Schedule | undefined }
  | { readonly kind: 'wait'; readonly wait: Wait }
  | { readonly kind: 'wake'; readonly id: number }
  | { readonly kind: 'write'; readonly name: string; readonly value: Value }
  | { readonly kind: 'call'; readonly wait: Wait; readonly name: string; readonly args: Value | undefined }
  | { readonly kind: 'wish'; readonly wish: Wish }
  | { readonly kind: 'space'; readonly change: Change }
  | { readonly kind: 'watch'; readonly prefix: string; readonly isWanted: boolean }
  | { readonly kind: 'finish'; readonly task: Task };

/** What every turn of one agent under one app has in common. */
export interface Stage {
  readonly services: Services;
  readonly agent: Agent;
  readonly app: App;
  readonly ids: Ids;
  readonly space: InformationSpace;
}

/** One attempt at a turn: it checks what the agent asks for against its grants and quotas, and only notes it down. */
export class AgentTurn implements Turn {
  readonly effects: Effect[] = [];
  logs: (readonly [LogLevel, string])[] | undefined;
  /** Another task, if it was that one's code that threw. */
  failedTask: Task | undefined;
  /** It has asked to move, be copied or end, which must act on the state as it leaves it. */
  isLast = false;
  #spaceCalls: SpaceCalls | undefined;
  #isFinished = false;
  #fault: MidgeError | undefined;
  #refusal: MidgeError | undefined;
  // What this turn and the uncommitted ones before it add to the agent's quotas.
  #sentBytes: number;
  #newWaits: number;
  #timerChanges: ReadonlyMap<string, boolean> | undefined;

  constructor(
    private readonly stage: Stage,
    readonly event: TurnEvent,
    readonly task: Task | undefined,
    readonly cause: Letter | Chore | undefined,
    private readonly previous: AgentTurn | undefined,
  ) {
    this.#sentBytes = previous ? previous.#sentBytes : 0;
    this.#newWaits = previous ? previous.#newWaits : 0;
    this.#timerChanges = previous ? previous.#timerChanges : undefined;
  }

  /** The task that this turn began and did not finish. */
  get openedTask(): Task | undefined {
    return this.#isFinished || this.event[0] === 'resume' ? undefined : this.task;
  }

  /** The tasks that ran to their end in this turn. */
  get finishedTasks(): Task[] {
    const others = this.effects.flatMap((effect) => (effect.kind === 'finish' ? [effect.task] : []));
    return this.task && this.#isFinished ? [this.task, ...others] : others;
  }

  get bundle(): string {
    return this.stage.app.id;
  }

  /** How to name the code that it runs. */
  get handler(): string {
    const [group, , name] = this.event;
    return typeof name === 'string' && group !== 'resume' ? `"${name}"` : 'a callback';
  }

  /** Whether this turn, or an uncommitted one before it, has ended that wait. */
  hasResumed({ id }: Wait): boolean {
    for (let turn: AgentTurn | undefined = this; turn; turn = turn.previous) {
      if (turn.event[0] === 'resume' && turn.event[1] === id) return true;
    }
    return false;
  }

  now(): number {
    return this.stage.services.time.now();
  }

  syscall(name: Syscall, args: Arguments): Answer {
    try {
      return this.#answer(name, args);
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      this.#refusal = this.stage.agent.isVisitor ? toVisitor(error, this.stage.services.node) : error;
      throw this.#refusal;
    }
  }

  conclude(hasRunOutOfMemory: boolean, unhandledRejections: readonly Thrown[]): void {
    for (const { message, stack } of unhandledRejections) {
      this.#logWithinQuota('error', () => withTrace(`unhandled rejection: ${message}`, stack));
    }
    const { memory } = this.stage.app.program;
    // Without memory, QuickJS drops promise jobs, and the handler would wait for ever.
    const mayBeStuck = this.task !== undefined && !this.#isFinished;
    if (hasRunOutOfMemory && (this.#fault || mayBeStuck)) throw outOfMemory(memory);
    if (this.#fault) throw this.#fault;
  }

  /** A refusal that the agent did not catch keeps its own code, such as `denied`. */
  explain(fault: Fault): Fault {
    const refusal = this.#refusal;
    if (fault.code !== 'handler-error' || fault.message !== refusal?.message || refusal.code === 'bad-input')
      return fault;
    return new Fault(refusal.code, fault.message, fault.trace);
  }

  #answer(name: Syscall, args: Arguments): Answer {
    const short = (index: number): Value | undefined => args.read(index, `argument ${index + 1}`, MAX_SHORT_TEXT);
    switch (name) {
      case 'done':
        return this.#done(short(0), args);
      case 'fail':
        this.#fault ??= faultFrom(new GuestError(args.readThrown(1)), this.stage.app.program.memory, false);
        this.failedTask ??= this.#findTask(short(0));
        return undefined;
      case 'send':
        return this.#send(messageFrom(this.stage, args));
      case 'reply':
        return this.#send(replyFrom(this.stage, short(1), args));
      case 'request':
        return [this.#request(short(0), args)];
      case 'report':
        return [this.#report(args)];
      case 'sleep':
        return [this.#wait(delayFrom(short(0), 0), undefined)];
      case 'wake':
        this.#newWaits--;
        return this.#note({ kind: 'wake', id: Number(short(0)) });
      case 'after':
        return this.#timer(short(0), { span: delayFrom(short(1), 0), repeats: false });
      case 'every':
        return this.#timer(short(0), { span: delayFrom(short(1), 1), repeats: true });
      case 'at':
        return this.#timer(short(0), { span: 0, repeats: true, daily: parseDaily(short(1), short(2)) });
      case 'cancel':
        return this.#timer(short(0), undefined);
      case 'read':
        return [this.stage.services.drivers?.read(this.#pin('read', short(0)))];
      case 'write':
        return this.#write(this.#pin('write', short(0)), short(1));
      case 'call':
        return [this.#call(this.#pin('call', short(0)), args.read(1, 'the arguments', MAX_CALL_BYTES))];
      case 'names':
        return [this.#names(short(0))];
      case 'moveTo':
      case 'clone':
      case 'spawn':
      case 'dispose':
        return [this.#wish(wishFrom(this.stage, name, args))];
      case 'neighbours':
        return [this.#ask(neighboursQuestion(this.stage, short(0)), REQUEST_TIMEOUT)];
      case 'space.put':
      case 'space.get':
      case 'space.take':
      case 'space.list':
      case 'space.watch':
      case 'space.unwatch':
        return [this.#useSpace(name, args)];
      case 'here':
        return [this.stage.services.node];
      case 'time':
        return [this.stage.services.time.isKnown];
      case 'log':
        return this.#log(short(0), args);
      default:
        return undefined;
    }
  }

  #note(effect: Effect): undefined {
    if (this.effects.length >= MAX_EFFECTS && effect.kind !== 'finish') {
      throw new MidgeError('quota', `one turn may send messages, set timers and write outputs ${MAX_EFFECTS} times.`);
    }
    this.effects.push(effect);
  }

  #findTask(id: Value | undefined): Task | undefined {
    const open = this.stage.agent.tasks?.get(id as number);
    for (let turn: AgentTurn | undefined = this; turn && id !== 0 && !open; turn = turn.previous) {
      if (turn.openedTask?.id === id) return turn.openedTask;
    }
    return open;
  }

  #done(id: Value | undefined, args: Arguments): undefined {
    const task = this.#findTask(id);
    if (!task) return;
    try {
      if (task.isAction && task.question) {
        const result = args.read(1, 'the result', this.stage.services.profile.message);
        this.#post(replyTo(task.question, this.stage.agent.address, 'inform', result));
      }
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      this.#fault ??= error;
      this.failedTask ??= task;
    }
    if (task === this.task) this.#isFinished = true;
    if (task !== this.task || this.event[0] === 'resume') this.#note({ kind: 'finish', task });
  }

  #request(to: Value | undefined, args: Arguments): number {
    const timeout = delayFrom(args.readProperty(2, 'timeout', MAX_SHORT_TEXT) ?? REQUEST_TIMEOUT, 0);
    const isWhole = args.readProperty(2, 'whole', MAX_SHORT_TEXT) === true;
    return this.#wait(timeout, requestFrom(this.stage, to, args, timeout), isWhole);
  }

  /** A request that needs no `send:` grant. */
  #ask(question: Message, timeout: number): number {
    return this.#wait(timeout, question, false, (message) => this.#post(message));
  }

  /** @returns the address of the copy, if it is for one */
  #wish(wish: Wish): string | undefined {
    const isLeaving = ({ cause }: Wish): boolean => cause === 'move' || cause === 'end';
    if (this.#isHook('stop') || this.#isHook('dispose'))
      throw new MidgeError('conflict', 'an agent that is stopping cannot move, end or be copied.');
    if (isLeaving(wish) && this.effects.some((effect) => effect.kind === 'wish' && isLeaving(effect.wish)))
      throw new MidgeError('conflict', 'this turn has called moveTo or dispose already.');
    this.#note({ kind: 'wish', wish });
    this.isLast = true;
    return 'address' in wish ? wish.address : undefined;
  }

  #useSpace(call: SpaceCall, args: Arguments): Value | undefined {
    // In a swap, the next version's `start` is rehearsed before this is entered, and would not see its changes.
    if (this.#isHook('stop') && (call === 'space.put' || call === 'space.take'))
      throw new MidgeError('conflict', 'a stop hook may only read the space.');
    this.#spaceCalls ??= new SpaceCalls(this.stage, (effect) => this.#note(effect), this.#earlierSpaceCalls());
    return this.#spaceCalls.answer(call, args);
  }

  #earlierSpaceCalls(): SpaceCalls | undefined {
    for (let turn = this.previous; turn; turn = turn.previous) if (turn.#spaceCalls) return turn.#spaceCalls;
    return undefined;
  }

  #hasCopied(address: string): boolean {
    return this.effects.some(
      (effect) => effect.kind === 'wish' && 'address' in effect.wish && effect.wish.address === address,
    );
  }

  #isHook(name: string): boolean {
    return this.event[0] === 'hook' && this.event[2] === name;
  }

  #report(args: Arguments): string | undefined {
    const message = reportFrom(this.stage, args);
    this.#post(message);
    return message.replyWith;
  }

  #wait(
    milliseconds: number,
    request: Message | undefined,
    isWhole = false,
    send = (message: Message): void => this.#send(message),
  ): number {
    const wait = { ...this.#newWait(milliseconds, request?.receivers[0]), isWhole };
    if (request) send({ ...request, replyWith: this.stage.ids.threadOf(wait.id) });
    this.#note({ kind: 'wait', wait });
    this.#newWaits++;
    return wait.id;
  }

  #call(name: string, args: Value | undefined): number {
    const wait = this.#newWait(Number.POSITIVE_INFINITY, undefined);
    this.#note({ kind: 'call', wait, name, args });
    this.#newWaits++;
    return wait.id;
  }

  #newWait(milliseconds: number, peer: string | undefined): Wait {
    const { agent, ids } = this.stage;
    if ((agent.waits?.size ?? 0) + this.#newWaits >= MAX_WAITS) {
      throw new MidgeError('quota', `an agent may wait for ${MAX_WAITS} requests and timeouts at once.`);
    }
    return { id: ids.next(), task: this.task, milliseconds, peer };
  }

  #send(message: Message): undefined {
    const { agent, app } = this.stage;
    if (isReport(message)) throw new MidgeError('denied', 'only ctx.report can file a report.');
    const asker = this.task?.question;
    for (const receiver of message.receivers) {
      if (
        receiver === asker?.sender ||
        maySend(agent, app.manifest, receiver, this.stage.services.node) ||
        this.#hasCopied(receiver)
      )
        continue;
      throw new MidgeError(
        'denied',
        `${agent.name} may not write to ${receiver}. Add "send:${receiver}" to its grants.`,
      );
    }
    const handled = this.task?.complaint;
    if (handled && isComplaint(message) && message.receivers.includes(handled.sender)) {
      this.#addLog(
        'warn',
        `did not answer a ${handled.performative} with a ${message.performative}: that could go on for ever.`,
      );
    } else this.#post(message);
  }

  #post(message: Message): void {
    const { services, agent } = this.stage;
    const { profile, post } = services;
    const parcel = pack(message);
    const size = parcel.bytes.length;
    if (size > profile.message) {
      throw new MidgeError('too-large', `the message is larger than the limit of ${formatSize(profile.message)}.`);
    }
    if (post.backlog(agent.address) + this.#sentBytes + size > profile.outbox) {
      throw new MidgeError('quota', `${agent.name}'s outbox is full: ${formatSize(profile.outbox)} is waiting to go.`);
    }
    this.#note({ kind: 'send', parcel });
    this.#sentBytes += size;
  }

  #timer(name: Value | undefined, schedule: Schedule | undefined): undefined {
    const { agent, app, services } = this.stage;
    if (typeof name !== 'string') throw new MidgeError('bad-input', 'a timer needs a name.');
    const handlers = app.program.outline.timers;
    if (schedule && !handlers.includes(timerHandlerOf(name))) {
      throw new MidgeError('bad-input', `"timers" has no handler for ${quote(name)}. ${suggest(name, handlers)}`);
    }
    const changes = new Map(this.#timerChanges).set(name, schedule !== undefined);
    let count = agent.timers?.size ?? 0;
    for (const [changed, isSet] of changes) count += Number(isSet) - Number(agent.timers?.has(changed) ?? false);
    if (count > services.profile.timers)
      throw new MidgeError('quota', `an agent may have ${services.profile.timers} timers.`);
    this.#note({ kind: 'timer', name, schedule });
    this.#timerChanges = changes;
  }

  #write(name: string, value: Value | undefined): undefined {
    if (value === undefined) throw new MidgeError('bad-input', `the value for ${quote(name)} is undefined.`);
    this.stage.services.drivers?.check(name, value);
    this.#note({ kind: 'write', name, value });
  }

  #names(use: Value | undefined): string[] {
    if (use === 'read' || use === 'write' || use === 'call')
      return grantedNames(this.stage.services, this.stage.app.manifest, use);
    throw new MidgeError('bad-input', `ctx.io.names takes "read", "write" or "call", not ${quote(use)}.`);
  }

  #pin(direction: IoUse, name: Value | undefined): string {
    const { agent, app, services } = this.stage;
    if (typeof name !== 'string' || !hasGrant(app.manifest, `io:${direction}:`, name)) {
      throw new MidgeError(
        'denied',
        `${agent.name} may not ${direction} ${quote(name)}. Add "io:${direction}:${name}" to its grants.`,
      );
    }
    if (services.drivers?.has(direction, name)) return name;
    throw new MidgeError('io-error', `this node cannot ${direction} ${quote(name)}.`);
  }

  #log(level: Value | undefined, args: Arguments): undefined {
    const known = LOG_LEVELS.find((candidate) => candidate === level) ?? 'info';
    this.#logWithinQuota(known, () => String(args.read(1, 'the line', MAX_LOG_BYTES)));
  }

  #logWithinQuota(level: LogLevel, text: () => string): void {
    const count = this.logs?.length ?? 0;
    if (count < MAX_LOG_LINES) this.#addLog(level, text());
    else if (count === MAX_LOG_LINES)
      this.#addLog('warn', `quota: one turn may log ${MAX_LOG_LINES} lines. The rest are dropped.`);
  }

  #addLog(level: LogLevel, text: string): void {
    this.logs ??= [];
    this.logs.push([level, text]);
  }
}

/** The grant may be in its manifest, and withheld here. */
function toVisitor(error: MidgeError, node: string): MidgeError {
  if (error.code !== 'denied' || !error.message.endsWith('to its grants.')) return error;
  return new MidgeError(
    'denied',
    `${error.message} It is visiting, so ${node} must allow that with --visitor-grants too.`,
  );
}

function delayFrom(value: Value | undefined, least: number): number {
  if (typeof value === 'number' && value >= least && value <= LONGEST_DELAY) return Math.ceil(value);
  throw new MidgeError(
    'bad-input',
    `a delay must be a number of milliseconds from ${least} to a year, not ${quote(value)}.`,
  );
}
