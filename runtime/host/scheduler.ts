import { MANAGER } from '../acl/address.ts';
import { pack } from '../acl/cbor-form.ts';
import { isAsking, replyTo } from '../acl/replies.ts';
import { Alarm, type Cancel } from '../base/clock.ts';
import { messageOf } from '../base/errors.ts';
import { type InTurn, oneAtATime } from '../base/one-at-a-time.ts';
import type { Fault } from '../engine/faults.ts';
import type { Snapshot } from '../engine/image.ts';
import type { Slice, SliceResult } from '../engine/slice.ts';
import type { Agent } from './agent.ts';
import type { App } from './apps.ts';
import { explainUnhandled, lapseOf, turnForEvent, turnForLetter } from './dispatch.ts';
import type { Ids } from './ids.ts';
import { noticeIn } from './notices.ts';
import { OverdueMail } from './overdue-mail.ts';
import { RunQueue } from './run-queue.ts';
import { Throttle } from './throttle.ts';
import type { AgentTurn } from './turn.ts';
import type { Parts, TurnCommitter } from './turn-committer.ts';
import type { TurnContext } from './turn-context.ts';

const AGENTS_A_BATCH = 128;
/** Turns may run this many writes ahead of the disk. */
const MAX_BACKLOG = 20_000;
const LIGHTS_OUT_EVERY = 2000;

/** Slow ticks must not keep mail waiting for ever, nor urgent mail the tick that turns an output off. */
function owedAfter({ mailbox, chores }: Agent, { done, failed }: SliceResult<AgentTurn>): Agent['owed'] {
  const cause = (failed?.turn ?? done.at(-1))?.cause;
  if (!cause) return undefined;
  if ('kind' in cause) return mailbox && 'mail';
  return chores && mailbox?.hasUrgent ? 'chore' : undefined;
}

/** A batch is entered only after it has run, so two agents in one could both take the same item. */
function upToSecondSpaceUser(agents: readonly Agent[]): readonly Agent[] {
  let users = 0;
  const end =
    agents.length > 1 ? agents.findIndex(({ app }) => app?.manifest.grants.includes('space') && ++users > 1) : -1;
  return end < 0 ? agents : agents.slice(0, end);
}

export interface SchedulerEvents {
  onSlowedChange(agent: Agent): void;
  onRan(agent: Agent, result: SliceResult<AgentTurn>, fault: Fault | undefined): void;
}

/** Runs the agents that have work, a batch at a time, and lets management in between two batches. */
export class Scheduler {
  /** Runs a job while no turn is under way. */
  readonly exclusively: InTurn = oneAtATime();
  readonly #queue = new RunQueue();
  readonly #throttle: Throttle;
  readonly #lightsOut: Alarm;
  readonly #overdue: OverdueMail;
  readonly #stopWatchingEngine: Cancel;
  #isPumping = false;
  #isClosed = false;
  readonly #onIdle: (() => void)[] = [];
  readonly #onBatch: (() => void)[] = [];

  constructor(
    private readonly parts: Parts,
    private readonly ledger: TurnCommitter,
    private readonly ids: Ids,
    private readonly events: SchedulerEvents,
  ) {
    this.#throttle = new Throttle(parts.services.clock, events.onSlowedChange, (agent) => {
      this.wake(agent);
      this.#reportIfIdle();
    });
    this.#overdue = new OverdueMail(parts, (job) => void this.exclusively(job));
    this.#lightsOut = new Alarm(parts.services.clock, () => {
      void this.exclusively(() => parts.dormitory.lightsOut()).finally(() => this.#planLightsOut());
    });
    const { engine, log } = parts.services;
    this.#stopWatchingEngine = engine.onTrouble((error) => {
      if (error) log.add(MANAGER, 'error', `no agent can run until the engine is rebuilt: ${messageOf(error)}`);
      else log.add(MANAGER, 'info', 'the engine is rebuilt, and agents run again.');
    });
  }

  /** Takes note of an agent's work. If the agent is not running, that is only the deadlines of its mail. */
  wake(agent: Agent): void {
    this.#overdue.watch(agent);
    this.#queue.add(agent);
    if (this.#isPumping || this.#queue.isEmpty) return;
    this.#isPumping = true;
    // Before the journal's next commit, so that a message handled at once is never written as waiting.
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
    this.#lightsOut.clear();
    this.#stopWatchingEngine();
    this.#throttle.close();
    this.#overdue.close();
    for (const resolve of [...this.#onIdle.splice(0), ...this.#onBatch.splice(0)]) resolve();
  }

  #pump(): void {
    const { journal, clock } = this.parts.services;
    if (this.#isClosed) return;
    if (journal.trouble || journal.backlog > MAX_BACKLOG) {
      journal.afterCommit(() => this.#pump());
      return;
    }
    void this.exclusively(() => this.#runBatch()).finally(() => {
      this.#planLightsOut();
      for (const resolve of this.#onBatch.splice(0)) resolve();
      // Always through the event loop, so that a stream of work cannot keep the node from its links and its disk.
      clock.soon(() => {
        this.#isPumping = !this.#queue.isEmpty;
        if (this.#isPumping) this.#pump();
        else this.#reportIfIdle();
      });
    });
  }

  async #runBatch(): Promise<void> {
    const { dormitory, services } = this.parts;
    if (this.#isClosed) return;
    const agents = this.#queue.take(AGENTS_A_BATCH);
    const slices = upToSecondSpaceUser(agents).map((agent) => this.#sliceFor(agent));
    const results = slices.length > 0 ? await services.engine.run(slices, services.clock) : [];
    this.#queue.putBack(agents, results.length);
    for (const [index, result] of results.entries()) this.#settle(agents[index] as Agent, result);
    if (dormitory.isCrowded) await dormitory.lightsOut();
  }

  #sliceFor(agent: Agent): Slice<AgentTurn> {
    const { dormitory, services, timers } = this.parts;
    const app = agent.app as App;
    const stage: TurnContext = { services, agent, app, ids: this.ids, space: this.parts.space };
    this.#answerUnhandled(stage);
    dormitory.fetch(agent);
    // Only the first turn may be a chore: any turn can cancel the timer behind a later one.
    const isMailFirst = agent.mailbox && (agent.owed ? agent.owed === 'mail' : agent.mailbox.hasUrgent);
    const chore = isMailFirst ? undefined : agent.chores?.[0];
    const letters = chore ? -1 : 0;
    return {
      program: app.program,
      snapshot: agent.snapshot as Snapshot,
      budget: app.manifest.turn,
      stateLimit: this.parts.stateLimit(agent),
      staysAwake: dormitory.shouldStayAwake(agent, app.program.memory),
      next(done) {
        if (chore && done.length === 0) return turnForEvent(stage, chore, timers);
        if (done.at(-1)?.isLast) return undefined;
        const letter = agent.mailbox?.at(done.length + letters);
        return letter && turnForLetter(stage, letter, done.at(-1));
      },
    };
  }

  /** Deals with the letters at the front that are too late, or that no handler takes. */
  #answerUnhandled(stage: TurnContext): void {
    const { agent, services } = stage;
    const { mail } = this.parts;
    for (let letter = agent.mailbox?.at(0); letter; letter = agent.mailbox?.at(0)) {
      if (turnForLetter(stage, letter, undefined)) return;
      const { message } = letter;
      const lapse = lapseOf(services, message);
      mail.consume(agent, letter);
      if (lapse) mail.bounce(message, agent.address, lapse);
      else if (isAsking(message)) {
        const content = { code: 'not-understood', message: explainUnhandled(stage, message) };
        services.post.send(pack(replyTo(message, agent.address, 'not-understood', content)));
      } else if (message.performative === 'failure' || noticeIn(message)?.hook === 'moveFailed') {
        services.log.add(
          agent.name,
          'warn',
          `failure from ${message.sender}: ${JSON.stringify(message.content)?.slice(0, 500).toWellFormed()}`,
        );
      }
    }
  }

  #settle(agent: Agent, result: SliceResult<AgentTurn>): void {
    const { done, failed, snapshot, state, milliseconds } = result;
    const fault = failed?.turn.explain(failed.fault);
    agent.lastRanAt = this.parts.services.clock.monotonic();
    agent.owed = owedAfter(agent, result);
    this.ledger.count(agent, result);
    this.ledger.enter(agent, done, snapshot, state);
    if (failed && fault) this.ledger.enterFailure(agent, failed.turn, fault);
    this.#queue.charge(agent, milliseconds);
    this.#throttle.judge(agent, fault, milliseconds);
    this.events.onRan(agent, result, fault);
    this.#queue.add(agent);
  }

  #reportIfIdle(): void {
    if (!this.#isPumping && !this.#throttle.isHoldingAny) for (const resolve of this.#onIdle.splice(0)) resolve();
  }

  #planLightsOut(): void {
    if (!this.#isClosed && !this.#lightsOut.isSet && this.parts.dormitory.hasDozers)
      this.#lightsOut.set(LIGHTS_OUT_EVERY);
  }
}
