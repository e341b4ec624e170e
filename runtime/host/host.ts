import { addressOf } from '../acl/address.ts';
import type { Parcel } from '../acl/cbor-form.ts';
import type { Failure } from '../acl/replies.ts';
import { giveWay } from '../base/clock.ts';
import { MidgeError, quote, suggest } from '../base/errors.ts';
import type { TrustList } from '../bundle/trust-list.ts';
import { decodeState } from '../encoding/state.ts';
import type { Agent } from './agent.ts';
import { createCore, followTime, type HostCore } from './core.ts';
import type { InstallOptions } from './deployment.ts';
import { waitFor } from './dispatch.ts';
import type { HostEvents, HostExtension } from './extension.ts';
import { FailingAgents } from './failing-agents.ts';
import { Hooks } from './hooks.ts';
import { Installer, type InstallOutcome } from './installer.ts';
import { Lifecycle } from './lifecycle.ts';
import { Probations } from './probations.ts';
import { restore } from './restore.ts';
import { Retries } from './retries.ts';
import type { Occasion, SavedState } from './saved-states.ts';
import { Scheduler } from './scheduler.ts';
import type { Services } from './services.ts';
import { type AgentDetails, type AgentStatus, detailsOf, statusOf } from './status.ts';
import { TurnCommitter } from './turn-committer.ts';

export type Installed = AgentStatus & { readonly outcome: InstallOutcome };

/** Booting yields to the links and the disk after this many agents. */
const AGENTS_BETWEEN_PAUSES = 64;

/** A link waits only for an agent whose turns average less than this, so that a slow one holds up nobody else. */
const QUICK_TURN = 10;

/** The agents of one node. */
export class Host {
  /** What features may use. */
  readonly components: HostCore & { readonly lifecycle: Lifecycle; readonly probations: Probations };
  readonly events: HostEvents;
  readonly #failingAgents: FailingAgents;
  readonly #scheduler: Scheduler;
  readonly #retries: Retries;
  readonly #installer: Installer;
  /** Each fails a task that the last run left open. */
  #leftOpen: (() => void)[] = [];
  #isClosed = false;

  /** Reads what is stored. No agent runs until `boot`. */
  static async open(services: Services): Promise<Host> {
    const host = new Host(services);
    host.#leftOpen = await restore(host.components);
    await host.#failingAgents.restore();
    return host;
  }

  /** Each component is given only earlier ones, and reaches later ones through `events`. */
  private constructor(readonly services: Services) {
    const core = createCore(services);
    const committer = new TurnCommitter(core);
    const hooks = new Hooks(core, committer);
    const lifecycle = new Lifecycle(core, committer, hooks);
    this.#failingAgents = new FailingAgents(core);
    this.#scheduler = new Scheduler(core, committer);
    this.#retries = new Retries(services, this.#scheduler.exclusively);
    const probations = new Probations(core, hooks, lifecycle, this.#retries);
    this.#installer = new Installer(core, lifecycle, probations);
    this.components = { ...core, lifecycle, probations };
    this.events = core.events;
    followTime(core);
  }

  /** For a feature, before `boot`. */
  extend(extension: HostExtension): void {
    this.components.extensions.add(extension);
  }

  /** Fails the requests that the last run left open, and starts every stored agent that was not stopped. */
  async boot(): Promise<void> {
    const { agents, probations } = this.components;
    for (const fail of this.#leftOpen.splice(0)) fail();
    for (const [index, agent] of [...agents.values()].entries()) {
      await this.#scheduler.exclusively(async () => {
        if (agent.phase === 'loaded' && !this.#isClosed) await probations.start(agent, 'boot');
      });
      this.#scheduler.wake(agent);
      if ((index + 1) % AGENTS_BETWEEN_PAUSES === 0) await giveWay(this.services.clock);
    }
  }

  /** Puts a message in an agent's mailbox, as part of the journal's current commit, or tells its sender why not. */
  deliver(name: string, parcel: Parcel): void {
    const { agents, ids, mail } = this.components;
    const { message } = parcel;
    const agent = agents.get(name);
    const refusal = agent && mail.refusal(agent, parcel, waitFor(agent, ids, message) !== undefined);
    if (!agent) mail.bounce(message, addressOf(name, this.services.node), this.#missing(name));
    else if (refusal) mail.bounce(message, agent.address, refusal);
    else {
      mail.accept(agent, parcel);
      this.#scheduler.wake(agent);
    }
  }

  async install(bytes: Uint8Array, options: InstallOptions = {}): Promise<Installed> {
    const { agents, apps } = this.components;
    const { id, manifest } = apps.verify(bytes);
    try {
      // Checking and compiling take longer than the swap, so the old version keeps running between them.
      if (agents.get(options.name ?? manifest.name)?.app && !apps.has(id)) {
        await giveWay(this.services.clock);
        await this.manage(() => this.#installer.prepare(bytes, options));
        await giveWay(this.services.clock);
      }
      return await this.manage(async () => {
        const [agent, outcome] = await this.#installer.install(bytes, options);
        return { ...statusOf(agent), outcome };
      });
    } finally {
      apps.unloadIfUnused(id);
    }
  }

  start(name: string): Promise<AgentStatus> {
    return this.#change(name, (agent) => this.#installer.start(agent));
  }

  stop(name: string): Promise<AgentStatus> {
    return this.#change(name, async (agent) =>
      (await this.components.lifecycle.rehearseStop(agent, 'stop')).commit({ stopped: true }),
    );
  }

  /** It loses its tag, so the gateway will bring it back as soon as any rollout calls for it. */
  park(name: string): Promise<AgentStatus> {
    return this.#change(name, (agent) => this.#installer.park(agent, ''));
  }

  remove(name: string): Promise<AgentStatus> {
    return this.#change(name, (agent) => this.#installer.remove(agent));
  }

  /** Runs `job` while no turn is under way. Once the host is closed, it does nothing. */
  exclusively(job: () => Promise<void>): Promise<void> {
    return this.#scheduler.exclusively(async () => {
      if (!this.#isClosed) await job();
      if (this.components.heaps.isCrowded) await this.components.heaps.sleepIdle();
    });
  }

  /** Runs an operator's order while no turn is under way. It fails if the disk does, or the host is closed. */
  manage<T>(job: () => Promise<T>): Promise<T> {
    return this.#scheduler.exclusively(async () => {
      const { trouble } = this.services.journal;
      if (trouble) throw trouble;
      if (this.#isClosed) throw new MidgeError('interrupted', `${this.services.node} is shutting down.`);
      const result = await job();
      if (this.components.heaps.isCrowded) await this.components.heaps.sleepIdle();
      return result;
    });
  }

  /** Like `manage`, for one agent. */
  withAgent<T>(name: string, job: (agent: Agent) => Promise<T>): Promise<T> {
    return this.manage(() => job(this.#find(name)));
  }

  get trust(): TrustList {
    return this.components.apps.trust;
  }

  /** Takes in signed trust lists. Agents that they forbid stop, and those that they allow again start. */
  followTrust(documents: readonly Uint8Array[]): Promise<void> {
    return this.manage(() => this.#installer.followTrust(documents));
  }

  /** The unchecked bytes of a stored bundle whose id has this prefix, for a delta to be applied to. */
  findBundle(idPrefix: string): Promise<Uint8Array | undefined> {
    return this.components.apps.find(idPrefix);
  }

  async state(name: string): Promise<SavedState> {
    const { version, state = {} } = await this.inspect(name);
    return { version, time: this.services.time.now(), state };
  }

  /** The state that an agent's latest swap or rollback replaced. */
  async replacedState(name: string, occasion: Occasion): Promise<SavedState> {
    const saved = await this.components.savedStates.get(this.#find(name).name, occasion);
    if (saved) return saved;
    throw new MidgeError('not-found', `${name} has had no ${occasion} on ${this.services.node}.`);
  }

  /** @param stateLimit a larger state is left out */
  inspect(name: string, stateLimit = Number.POSITIVE_INFINITY): Promise<AgentDetails> {
    return this.#scheduler.exclusively(async () => {
      const agent = this.#find(name);
      this.components.heaps.fetch(agent);
      const { app, snapshot, state } = agent;
      const details = detailsOf(agent, app && snapshot ? await this.services.engine.measure(app.program, snapshot) : 0);
      return state && state.length <= stateLimit ? { ...details, state: decodeState(state) } : details;
    });
  }

  list(): AgentStatus[] {
    return [...this.components.agents.values()].map(statusOf);
  }

  status(name: string): AgentStatus | undefined {
    const agent = this.components.agents.get(name);
    return agent && statusOf(agent);
  }

  /** Resolves once the node has shown that it can take a turn and commit it, or knows why it cannot. */
  async checkPulse(): Promise<void> {
    await this.#scheduler.exclusively(async () => undefined);
    await this.services.journal.settled();
  }

  /** Whether an agent has no mail from others waiting, or less than this. */
  hasRoom(name: string, messages: number, bytes: number): boolean {
    const held = this.#find(name).mailbox?.fromOthers;
    return !held?.count || (held.count < messages && held.bytes < bytes);
  }

  /** Whether an agent has no room for more mail now, and is quick enough that it soon will. */
  isCatchingUp(name: string, bytes: number): boolean {
    const { mailbox: quota } = this.services.profile;
    const agent = this.components.agents.get(name);
    if (!agent?.mailbox || this.hasRoom(name, quota.count / 2, quota.bytes / 2 - bytes)) return false;
    const turnTime = agent.cpuTime / Math.max(1, agent.turns) / (agent.app?.manifest.cpu ?? 1);
    return agent.phase !== 'stopped' && agent.strikes === 0 && turnTime < QUICK_TURN;
  }

  hasMailFromOthers(name: string): boolean {
    const { mailbox } = this.#find(name);
    return mailbox !== undefined && mailbox.count > mailbox.fromSelf.count;
  }

  /** Whether somebody awaits a handler that will go on by itself, once some time has passed. */
  isAnswerPending(name: string): boolean {
    const { waits, tasks } = this.#find(name);
    return [...(waits?.values() ?? [])].some(({ peer, task }) => !peer && task?.question && tasks?.has(task.id));
  }

  /** Resolves after the next batch of turns. */
  progress(): Promise<void> {
    return this.#scheduler.nextBatch();
  }

  /** Tells the agents that have a `link` hook. */
  setLink(isUp: boolean): void {
    this.components.lifecycle.setLink(isUp);
  }

  /** Hears of each change of phase, and of being slowed or failing. */
  onStatus(listener: (status: AgentStatus) => void): void {
    this.events.changed.on((agent) => this.#isClosed || listener(statusOf(agent)));
  }

  /** Resolves once no agent has a turn to take. */
  idle(): Promise<void> {
    return this.#scheduler.idle();
  }

  /** Stops every agent. Waiting mail stays for the next run. */
  close(): Promise<void> {
    const { agents, lifecycle } = this.components;
    this.#isClosed = true;
    this.#scheduler.close();
    this.#failingAgents.close();
    this.#retries.close();
    return this.#scheduler.exclusively(async () => {
      for (const agent of agents.values()) if (agent.app) (await lifecycle.rehearseStop(agent, 'shutdown')).commit();
    });
  }

  #change(name: string, job: (agent: Agent) => Promise<void>): Promise<AgentStatus> {
    return this.withAgent(name, async (agent) => {
      await job(agent);
      return statusOf(agent);
    });
  }

  #find(name: string): Agent {
    const { agents } = this.components;
    const agent = agents.get(name);
    if (agent) return agent;
    this.events.missing.emit(name);
    const names = agents.size <= 1000 ? ` ${suggest(name, [...agents.keys()])}` : '';
    throw new MidgeError('not-found', this.#missing(name).message + names);
  }

  #missing(name: string): Failure {
    return { code: 'not-found', message: `${this.services.node} has no agent ${quote(name)}.` };
  }
}
