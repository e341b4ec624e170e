import { checkName } from '../acl/address.ts';
import type { Bundle } from '../bundle/bundle.ts';
import { encodeCbor } from '../encoding/cbor.ts';
import type { ValueObject } from '../encoding/value.ts';
import { located, MidgeError } from '../errors.ts';
import { formatSize } from '../units.ts';
import { Agent, type Deployment, type Phase } from './agent.ts';
import type { App, Apps } from './apps.ts';
import { Hooks } from './hooks.ts';
import type { Ids } from './ids.ts';
import type { Ledger, Parts } from './ledger.ts';
import type { Rehearsal } from './rehearsal.ts';
import { pardon } from './throttle.ts';

export interface InstallOptions {
  /** The agent's name. The default is the app's. */
  readonly name?: string;
  /** Overrides for the bundle's `config`. If left out, those of the running agent stay. */
  readonly config?: ValueObject;
  readonly pinned?: boolean;
  /** For a developer's own builds, which change without a new version. No order from outside can set it. */
  readonly mayReuseVersion?: boolean;
}

export type InstallOutcome = 'installed' | 'swapped' | 'unchanged';

export interface LifecycleEvents {
  onPhase(agent: Agent): void;
  onStarted(agent: Agent): void;
}

/** Takes agents through their lives. Only one of these methods may be under way at a time, and no batch of turns. */
export class Lifecycle {
  readonly #hooks: Hooks;

  constructor(
    private readonly parts: Parts,
    private readonly agents: Map<string, Agent>,
    private readonly apps: Apps,
    private readonly ledger: Ledger,
    ids: Ids,
    private readonly events: LifecycleEvents,
  ) {
    this.#hooks = new Hooks(parts, ledger, ids, (agent, phase) => this.#enter(agent, phase));
  }

  /** If anything fails, nothing has changed, and any older version goes on as it was. */
  async install(bytes: Uint8Array, options: InstallOptions): Promise<[Agent, InstallOutcome]> {
    const bundle = this.apps.verify(bytes);
    const name = checkName(options.name ?? bundle.manifest.name);
    const existing = this.agents.get(name);
    const old = existing?.deployment;
    const deployment = deploymentOf(bundle, options, old);
    if (existing && !existing.problem && JSON.stringify(old) === JSON.stringify(deployment))
      return [existing, 'unchanged'];
    if (old && old.app !== deployment.app) {
      throw new MidgeError('conflict', `"${name}" runs ${old.app}. Remove it first, or choose another name.`);
    }
    await this.apps.checkIsNewest(bundle, old, options.mayReuseVersion ?? false);
    this.#checkRoom(bundle, deployment, existing);

    const agent = existing ?? new Agent(name, this.parts.services.node, deployment);
    const phaseBefore = agent.phase;
    try {
      const app = await this.apps.load(bundle);
      const leaving = await this.#hooks.stop(agent, 'swap');
      const arriving = await this.#hooks.start(agent, app, deployment, old ? 'swap' : 'install', leaving?.state);
      if (arriving.fault) throw arriving.fault;

      if (leaving) this.ledger.enter(agent, leaving.turns, undefined, undefined);
      this.parts.tasks.interruptAll(agent, 'the agent was replaced by a new version');
      // A developer's builds are each signed by a new key, and would each leave a floor behind.
      this.apps.retain(bundle, agent.problem !== undefined, !options.mayReuseVersion);
      if (old) this.apps.release(old.bundle);
      this.agents.set(name, agent);
      this.#save(agent, deployment);
      if (!deployment.stopped) this.#comeUp(agent, app, arriving.rehearsal);
      else this.#stayDown(agent, arriving.rehearsal);
      return [agent, old ? 'swapped' : 'installed'];
    } catch (error) {
      this.apps.unloadIfUnused(bundle.id);
      // The rehearsal put it to sleep, and an empty turn wakes it again.
      if (existing?.app && old?.pinned) agent.addChore({ kind: 'forget', waits: [] });
      if (existing) this.#enter(agent, phaseBefore);
      throw located(`${deployment.app} ${deployment.version} did not start`, error);
    }
  }

  /** If its `start` hook fails it runs all the same: state that came from bad input must not stop it for good. */
  async start(agent: Agent, reason: 'boot' | 'start'): Promise<void> {
    if (agent.phase === 'started') return;
    if (agent.deployment.stopped) this.#save(agent, { ...agent.deployment, stopped: false });
    try {
      const app = await this.apps.loadStored(agent.deployment.bundle);
      const { rehearsal, fault } = await this.#hooks.start(agent, app, agent.deployment, reason, undefined);
      if (rehearsal.turns.length === 0) throw fault;
      this.#comeUp(agent, app, rehearsal);
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      agent.problem = error.message;
      this.parts.services.log.add(agent.name, 'error', `stopped, with its state kept: ${error.message}`);
      this.#enter(agent, 'stopped');
    }
  }

  /** It keeps its state, its timers and its mail. */
  async stop(agent: Agent, reason: 'stop' | 'shutdown'): Promise<void> {
    const leaving = await this.#hooks.stop(agent, reason);
    this.#goDown(agent, leaving, reason === 'stop' ? 'the agent was stopped' : 'the node shut down');
    if (reason === 'stop') this.#save(agent, { ...agent.deployment, stopped: true });
    // Ticks that changed nothing were not saved, and would otherwise look overdue at the next start.
    if (agent.timers) this.parts.timers.save(agent);
    this.#enter(agent, 'stopped');
  }

  async remove(agent: Agent): Promise<void> {
    const { services, mail, dormitory } = this.parts;
    const leaving = (await this.#hooks.stop(agent, 'remove')) ?? (await this.#revive(agent));
    this.#enter(agent, 'concluding');
    await leaving?.play(undefined, [['dispose', {}]]);
    this.#goDown(agent, leaving, 'the agent was removed');
    this.agents.delete(agent.name);
    for (let letter = agent.mailbox?.at(0); letter; letter = agent.mailbox?.at(0)) {
      mail.consume(agent, letter);
      mail.bounce(letter.message, agent.address, { code: 'not-found', message: `${agent.address} was removed.` });
    }
    for (const kind of ['agent', 'state', 'timers', 'contacts']) services.journal.delete(`${kind}/${agent.name}`);
    dormitory.keep(agent, undefined, undefined);
    this.apps.release(agent.deployment.bundle);
    this.#enter(agent, 'concluded');
  }

  /** An agent whose bundle no longer loads can still be removed. */
  async #revive(agent: Agent): Promise<Rehearsal | undefined> {
    const app = await this.apps.loadStored(agent.deployment.bundle).catch(() => undefined);
    return app && this.#hooks.revive(agent, app);
  }

  #checkRoom({ manifest, bytes }: Bundle, { pinned }: Deployment, existing: Agent | undefined): void {
    const { services, dormitory } = this.parts;
    if (bytes.length > this.parts.freeStorage()) {
      throw new MidgeError('quota', `this node has used its ${formatSize(services.profile.storage)} of storage.`);
    }
    const needed = dormitory.pinnedBytes(existing) + manifest.memory + (pinned ? this.#largestUnpinned(existing) : 0);
    if (needed > services.profile.heap) {
      const sizes = `${formatSize(needed)} of heap, and this node has ${formatSize(services.profile.heap)}`;
      throw new MidgeError('quota', `with its pinned agents awake, that would take ${sizes}.`);
    }
  }

  #largestUnpinned(except: Agent | undefined): number {
    let largest = 0;
    for (const agent of this.agents.values()) {
      if (agent !== except && !agent.deployment.pinned) largest = Math.max(largest, agent.app?.program.memory ?? 0);
    }
    return largest;
  }

  #comeUp(agent: Agent, app: App, { turns, snapshot, state }: Rehearsal): void {
    agent.app = app;
    pardon(agent);
    agent.problem = undefined;
    this.ledger.enter(agent, turns, snapshot, state);
    this.#enter(agent, 'started');
    this.parts.timers.resume(agent, app.program.outline.timers);
  }

  /** An agent that an operator has stopped is upgraded, and stays stopped. */
  #stayDown(agent: Agent, upgraded: Rehearsal): void {
    agent.problem = undefined;
    this.#goDown(agent, upgraded, 'the agent was stopped');
    this.#enter(agent, 'stopped');
  }

  #goDown(agent: Agent, leaving: Rehearsal | undefined, why: string): void {
    this.ledger.enter(agent, leaving?.turns ?? [], undefined, leaving?.state);
    this.parts.tasks.interruptAll(agent, why);
    this.parts.timers.pause(agent);
    pardon(agent);
    agent.app = undefined;
  }

  #save(agent: Agent, deployment: Deployment): void {
    agent.deployment = deployment;
    this.parts.services.journal.put(`agent/${agent.name}`, () => encodeCbor(deployment));
  }

  #enter(agent: Agent, phase: Phase): void {
    agent.phase = phase;
    this.events.onPhase(agent);
    if (phase === 'started') this.events.onStarted(agent);
  }
}

const NO_CONFIG: ValueObject = {};

function deploymentOf({ id, manifest }: Bundle, options: InstallOptions, old: Deployment | undefined): Deployment {
  return {
    app: manifest.name,
    version: manifest.version,
    bundle: id,
    accept: manifest.accept,
    config: options.config ?? old?.config ?? NO_CONFIG,
    pinned: options.pinned ?? old?.pinned ?? false,
    stopped: old?.stopped ?? false,
  };
}
