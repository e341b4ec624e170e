import { MANAGER } from '../acl/address.ts';
import { pack } from '../acl/cbor-form.ts';
import { isAsking, replyTo } from '../acl/replies.ts';
import { Alarm, type Cancel } from '../base/clock.ts';
import { messageOf } from '../base/errors.ts';
import { type InTurn, oneAtATime } from '../base/one-at-a-time.ts';
import type { Snapshot } from '../engine/image.ts';
import type { Slice, SliceResult } from '../engine/slice.ts';
import type { Agent } from './agent.ts';
import type { App } from './apps.ts';
import type { HostCore } from './core.ts';
import { deadlineFailure, explainUnhandled, turnForEvent, turnForMail } from './dispatch.ts';
import { noticeIn } from './notices.ts';
import { OverdueMail } from './overdue-mail.ts';
import { RunQueue } from './run-queue.ts';
import { Throttle } from './throttle.ts';
import type { AgentTurn } from './turn.ts';
import type { TurnCommitter } from './turn-committer.ts';
import { contextOf, type TurnContext } from './turn-context.ts';

const AGENTS_A_BATCH = 128;
/** Turns may run this many writes ahead of the disk. */
const MAX_BACKLOG = 20_000;
const SLEEP_CHECK_EVERY = 2000;

/** Slow ticks must not keep mail waiting for ever, nor urgent mail the tick that turns an output off. */
function owedAfter({ mailbox, events }: Agent, { done, failed }: SliceResult<AgentTurn>): Agent['owed'] {
  const cause = (failed?.turn ?? done.at(-1))?.cause;
  if (!cause) return undefined;
  if ('kind' in cause) return mailbox && 'mail';
  return events && mailbox?.hasUrgent ? 'event' : undefined;
}

/** Cuts a batch before its second agent with an exclusive grant: see `HostExtension`. */
function untilSecondExclusive(agents: readonly Agent[], isExclusive: (grant: string) => boolean): readonly Agent[] {
  let count = 0;
  const end =
    agents.length > 1 ? agents.findIndex(({ app }) => app?.manifest.grants.some(isExclusive) && ++count > 1) : -1;
  return end < 0 ? agents : agents.slice(0, end);
}

/** Runs the agents that have work, a batch at a time, and runs management jobs between batches. */
export class Scheduler {
  /** Runs a job while no turn is under way. */
  readonly exclusively: InTurn = oneAtATime();
  readonly #queue = new RunQueue();
  readonly #throttle: Throttle;
  readonly #sleepAlarm: Alarm;
  readonly #overdue: OverdueMail;
  readonly #stopWatchingEngine: Cancel;
  readonly #isExclusive = (grant: string): boolean => this.core.extensions.exclusiveGrants.has(grant);
  #isPumping = false;
  #isClosed = false;
  readonly #onIdle: (() => void)[] = [];
  readonly #onBatch: (() => void)[] = [];

  constructor(
    private readonly core: HostCore,
    private readonly committer: TurnCommitter,
  ) {
    core.events.due.on((agent) => this.wake(agent));
    this.#throttle = new Throttle(core.services.clock, core.events, (agent) => {
      this.wake(agent);
      this.#reportIfIdle();
    });
    this.#overdue = new OverdueMail(core, (job) => void this.exclusively(job));
    this.#sleepAlarm = new Alarm(core.services.clock, () => {
      void this.exclusively(() => core.heaps.sleepIdle()).finally(() => this.#planSleep());
    });
    const { engine, log } = core.services;
    this.#stopWatchingEngine = engine.troubleChanged.on((error) => {
      if (error) log.add(MANAGER, 'error', `no agent can run until the engine is rebuilt: ${messageOf(error)}`);
      else log.add(MANAGER, 'info', 'the engine is rebuilt, and agents run again.');
    });
  }

  /** Queues an agent that has work. For one that is not running, it only watches the deadlines of its mail. */
  wake(agent: Agent): void {
    this.#overdue.watch(agent);
    this.#queue.add(agent);
    if (this.#isPumping || this.#queue.isEmpty) return;
    this.#isPumping = true;
    // Start before the journal's next commit, so that a message handled at once is never written as waiting.
    this.#pump();
  }

  /** Resolves once no agent has anything to do. */
  idle(): Promise<void> {
    const isIdle = !this.#isPumping && !this.#throttle.isHoldingAny;
    return isIdle || this.#isClosed ? Promise.resolve() : new Promise((resolve) => this.#onIdle.push(resolve));
  }

  nextBatch(): Promise<void> {
    return new Promise((resolve) => this.#onBatch.push(resolve));
  }

  close(): void {
    this.#isClosed = true;
    this.#sleepAlarm.clear();
    this.#stopWatchingEngine();
    this.#throttle.close();
    this.#overdue.close();
    for (const resolve of [...this.#onIdle.splice(0), ...this.#onBatch.splice(0)]) resolve();
  }

  #pump(): void {
    const { journal, clock } = this.core.services;
    if (this.#isClosed) return;
    if (journal.trouble || journal.backlog > MAX_BACKLOG) {
      journal.afterCommit(() => this.#pump());
      return;
    }
    void this.exclusively(() => this.#runBatch()).finally(() => {
      this.#planSleep();
      for (const resolve of this.#onBatch.splice(0)) resolve();
      // Always yield to the event loop, so that a stream of work cannot keep the node from its links and its disk.
      clock.soon(() => {
        this.#isPumping = !this.#queue.isEmpty;
        if (this.#isPumping) this.#pump();
        else this.#reportIfIdle();
      });
    });
  }

  async #runBatch(): Promise<void> {
    const { heaps, services } = this.core;
    if (this.#isClosed) return;
    const agents = this.#queue.take(AGENTS_A_BATCH);
    const slices = untilSecondExclusive(agents, this.#isExclusive).map((agent) => this.#sliceFor(agent));
    const results = slices.length > 0 ? await services.engine.run(slices, services.clock) : [];
    this.#queue.putBack(agents, results.length);
    for (const [index, result] of results.entries()) this.#settle(agents[index] as Agent, result);
    if (heaps.isCrowded) await heaps.sleepIdle();
  }

  #sliceFor(agent: Agent): Slice<AgentTurn> {
    const { heaps, timers } = this.core;
    const app = agent.app as App;
    const context = contextOf(this.core, agent, app);
    this.#answerUnhandled(context);
    heaps.fetch(agent);
    // Only the first turn may be an internal event: any turn can cancel the timer behind a later one.
    const isMailFirst = agent.mailbox && (agent.owed ? agent.owed === 'mail' : agent.mailbox.hasUrgent);
    const event = isMailFirst ? undefined : agent.events?.[0];
    const mailOffset = event ? -1 : 0;
    return {
      program: app.program,
      snapshot: agent.snapshot as Snapshot,
      budget: app.manifest.turn,
      stateLimit: this.core.storage.stateLimit(agent),
      staysAwake: heaps.shouldStayAwake(agent, app.program.memory),
      next(done) {
        if (event && done.length === 0) return turnForEvent(context, event, timers);
        if (done.at(-1)?.isLast) return undefined;
        const entry = agent.mailbox?.at(done.length + mailOffset);
        return entry && turnForMail(context, entry, done.at(-1));
      },
    };
  }

  /** Removes the messages at the front that have expired or that no handler takes, and tells their senders. */
  #answerUnhandled(context: TurnContext): void {
    const { agent, services, extensions } = context;
    const { mail } = this.core;
    for (let entry = agent.mailbox?.at(0); entry; entry = agent.mailbox?.at(0)) {
      if (turnForMail(context, entry)) return;
      const { message } = entry;
      const lapse = deadlineFailure(services, message);
      mail.consume(agent, entry);
      if (lapse) mail.bounce(message, agent.address, lapse);
      else if (isAsking(message)) {
        const content = { code: 'not-understood', message: explainUnhandled(context, message) };
        services.post.send(pack(replyTo(message, agent.address, 'not-understood', content)));
      } else if (message.performative === 'failure' || extensions.failureHooks.has(noticeIn(message)?.hook)) {
        const content = JSON.stringify(message.content)?.slice(0, 500).toWellFormed();
        services.log.add(agent.name, 'warn', `failure from ${message.sender}: ${content}`);
      }
    }
  }

  #settle(agent: Agent, result: SliceResult<AgentTurn>): void {
    const { done, failed, snapshot, state, milliseconds } = result;
    const fault = failed?.turn.explain(failed.fault);
    agent.lastRanAt = this.core.services.clock.monotonic();
    agent.owed = owedAfter(agent, result);
    this.committer.count(agent, result);
    this.committer.commit(agent, done, snapshot, state);
    if (failed && fault) this.committer.commitFailure(agent, failed.turn, fault);
    this.#queue.charge(agent, milliseconds);
    this.#throttle.judge(agent, fault, milliseconds);
    this.core.events.ran.emit(agent, result, fault);
    this.#queue.add(agent);
  }

  #reportIfIdle(): void {
    if (!this.#isPumping && !this.#throttle.isHoldingAny) for (const resolve of this.#onIdle.splice(0)) resolve();
  }

  #planSleep(): void {
    if (!this.#isClosed && !this.#sleepAlarm.isSet && this.core.heaps.hasUnpinnedAwake)
      this.#sleepAlarm.set(SLEEP_CHECK_EVERY);
  }
}
