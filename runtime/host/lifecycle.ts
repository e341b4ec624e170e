import { MidgeError, messageOf } from '../base/errors.ts';
import { encodeState } from '../encoding/state.ts';
import type { Value } from '../encoding/value.ts';
import type { StartReason, StopReason } from '../sdk/types.ts';
import type { Agent, Phase } from './agent.ts';
import type { App } from './apps.ts';
import { eraseContacts } from './contacts.ts';
import type { HostCore } from './core.ts';
import { bundlesOf, type Deployment } from './deployment.ts';
import type { Hooks } from './hooks.ts';
import { noticeIn } from './notices.ts';
import type { Rehearsal } from './rehearsal.ts';
import { AGENTS, STATES, TIMERS } from './tables.ts';
import { resetStrikes } from './throttle.ts';
import type { TurnCommitter } from './turn-committer.ts';

const INTERRUPTIONS: Partial<Record<StopReason, string>> = { shutdown: 'the node shut down', move: 'the agent moved' };

export interface SwapTerms {
  readonly reason: StartReason;
  /** In place of the state that the agent has now. */
  readonly state?: Value;
  /** Whether a `start` hook that fails calls the swap off. */
  readonly mustStart?: boolean;
}

/** A swap whose hooks have run, and of which nothing counts until it is committed. */
export interface RehearsedSwap {
  /** The state as the old version left it. */
  readonly replacedState: Uint8Array | undefined;
  commit(deployment: Deployment): void;
}

export interface RehearsedStop {
  commit(changes?: Partial<Deployment>): void;
  abandon(): void;
}

function asStorageError(error: unknown): never {
  throw error instanceof MidgeError ? error : new MidgeError('storage', `cannot read its bundle: ${messageOf(error)}`);
}

/** Starts, stops, swaps and removes agents. Only one of these methods may run at a time, and never during a batch. */
export class Lifecycle {
  #isLinkUp = false;

  constructor(
    private readonly core: HostCore,
    private readonly committer: TurnCommitter,
    private readonly hooks: Hooks,
  ) {}

  /**
   * If its `start` hook fails it runs all the same: state that came from bad input must not stop it for good.
   * @returns what went wrong, if anything did
   */
  async start(agent: Agent, reason: 'boot' | 'start'): Promise<MidgeError | undefined> {
    if (agent.deployment.stopped) this.amend(agent, { stopped: false });
    try {
      const signed = await this.core.apps.loadStored(agent.deployment.bundle).catch(asStorageError);
      const app = this.core.apps.asRunBy(agent.name, signed);
      this.core.events.starting.emit(agent, app.manifest);
      const { rehearsal, fault } = await this.hooks.start(agent, app, agent.deployment, reason, undefined);
      if (rehearsal.turns.length === 0) throw fault;
      this.#comeUp(agent, app, rehearsal);
      return fault;
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      this.halt(agent, error.message);
      return error;
    }
  }

  /** Stops an agent that must not run, without running any more of it. */
  halt(agent: Agent, problem: string): void {
    if (problem !== agent.problem) {
      this.core.services.log.add(agent.name, 'error', `stopped, with its state kept: ${problem}`);
    }
    this.#stayDown(agent, undefined, problem);
  }

  /** It keeps its state, its timers and its mail. */
  async rehearseStop(agent: Agent, reason: StopReason): Promise<RehearsedStop> {
    const abandon = this.#undoFor(agent);
    const leaving = await this.hooks.stop(agent, reason);
    const commit = (changes?: Partial<Deployment>): void => {
      this.#goDown(agent, leaving, INTERRUPTIONS[reason]);
      // Ticks that changed nothing were not saved, and would otherwise look overdue at the next start.
      if (agent.timers) this.core.timers.save(agent);
      if (changes) this.#save(agent, { ...agent.deployment, ...changes });
      this.#settle(agent, 'stopped');
    };
    return { commit, abandon };
  }

  /** If the new version cannot come up, this throws, and the agent goes on as it was. */
  async rehearseSwap(agent: Agent, signed: App, wanted: Deployment, terms: SwapTerms): Promise<RehearsedSwap> {
    const app = this.core.apps.asRunBy(agent.name, signed);
    const { heaps, events, tasks } = this.core;
    if (!wanted.stopped) events.starting.emit(agent, app.manifest);
    const abandon = this.#undoFor(agent);
    const leaving = await this.hooks.stop(agent, 'swap');
    const handedOver = terms.state === undefined ? leaving?.state : terms.state;
    const { rehearsal, fault } = await this.hooks.start(agent, app, wanted, terms.reason, handedOver);
    if (fault && (terms.mustStart || rehearsal.turns.length === 0)) {
      if (terms.reason !== 'install') abandon();
      throw fault;
    }
    heaps.fetch(agent);
    const commit = (deployment: Deployment): void => {
      if (leaving) this.committer.commit(agent, leaving.turns, undefined, undefined);
      tasks.interruptAll(agent, 'the agent was replaced by another version');
      this.#save(agent, deployment);
      // An agent that an operator has stopped is upgraded, and stays stopped.
      if (deployment.stopped) this.#stayDown(agent, rehearsal);
      else this.#comeUp(agent, app, rehearsal);
    };
    return { replacedState: leaving?.state === undefined ? agent.state : encodeState(leaving.state), commit };
  }

  /** Runs its last hooks. `conclude` must follow at once. */
  async remove(agent: Agent): Promise<void> {
    const leaving = (await this.hooks.stop(agent, 'remove')) ?? (await this.hooks.revive(agent));
    this.hooks.setPhase(agent, 'concluding');
    await leaving?.play(undefined, [['dispose', {}]]);
    this.#goDown(agent, leaving, 'the agent was removed');
  }

  /** Erases a stopped agent, and bounces its mail. */
  conclude(agent: Agent): void {
    const { services, agents, apps, mail, heaps, savedStates } = this.core;
    agents.delete(agent.name);
    for (let entry = agent.mailbox?.at(0); entry; entry = agent.mailbox?.at(0)) {
      mail.consume(agent, entry);
      if (!noticeIn(entry.message))
        mail.bounce(entry.message, agent.address, { code: 'not-found', message: `${agent.address} was removed.` });
    }
    for (const table of [AGENTS, STATES, TIMERS]) table.delete(services.journal, agent.name);
    eraseContacts(agent, services.journal);
    savedStates.clear(agent.name);
    heaps.keep(agent, undefined, undefined);
    this.#settle(agent, 'concluded');
    for (const id of bundlesOf(agent.deployment)) apps.release(id);
  }

  /** Changes parts of a deployment that need no restart of the agent. */
  amend(agent: Agent, changes: Partial<Deployment>): void {
    this.#save(agent, { ...agent.deployment, ...changes });
    this.core.events.changed.emit(agent);
  }

  /** Runs each agent's `link` hook. It also runs whenever an agent starts while the link is up. */
  setLink(isUp: boolean): void {
    if (isUp === this.#isLinkUp) return;
    this.#isLinkUp = isUp;
    for (const agent of this.core.agents.values()) this.#wake(agent, true);
  }

  /** Returns a function that restores the agent's present phase, for when a rehearsal is abandoned. */
  #undoFor(agent: Agent): () => void {
    const { phase } = agent;
    return () => {
      // The rehearsal put it to sleep, and an empty turn wakes it again.
      if (agent.app && agent.deployment.pinned) agent.addEvent({ kind: 'forget', waits: [] });
      this.#settle(agent, phase);
    };
  }

  #comeUp(agent: Agent, app: App, { turns, snapshot, state }: Rehearsal): void {
    agent.app = app;
    resetStrikes(agent);
    agent.problem = undefined;
    this.committer.commit(agent, turns, snapshot, state);
    this.#settle(agent, 'started');
    this.core.timers.resume(agent, app.program.outline.timers);
  }

  #stayDown(agent: Agent, rehearsal: Rehearsal | undefined, problem?: string): void {
    agent.problem = problem;
    this.#goDown(agent, rehearsal);
    this.#settle(agent, 'stopped');
  }

  #goDown(agent: Agent, leaving: Rehearsal | undefined, why = 'the agent was stopped'): void {
    this.committer.commit(agent, leaving?.turns ?? [], undefined, leaving?.state);
    this.core.tasks.interruptAll(agent, why);
    this.core.timers.pause(agent);
    resetStrikes(agent);
    agent.app = undefined;
  }

  #save(agent: Agent, deployment: Deployment): void {
    agent.deployment = deployment;
    AGENTS.putLazy(this.core.services.journal, agent.name, deployment);
  }

  #settle(agent: Agent, phase: Phase): void {
    this.hooks.setPhase(agent, phase);
    this.core.events.settled.emit(agent);
    this.#wake(agent, this.#isLinkUp);
  }

  #wake(agent: Agent, tellsOfLink: boolean): void {
    if (tellsOfLink && agent.app?.program.outline.hook.includes('link'))
      agent.addEvent({ kind: 'link', up: this.#isLinkUp });
    this.core.events.due.emit(agent);
  }
}
