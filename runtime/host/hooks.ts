import { compareVersions } from '../bundle/version.ts';
import { decodeState } from '../encoding/state.ts';
import { isObject, type Value, type ValueObject } from '../encoding/value.ts';
import type { Fault } from '../engine/faults.ts';
import type { Snapshot } from '../engine/image.ts';
import type { StartReason, StopReason } from '../sdk/types.ts';
import type { Agent, Phase } from './agent.ts';
import type { App } from './apps.ts';
import type { HostCore } from './core.ts';
import type { Deployment } from './deployment.ts';
import { Rehearsal } from './rehearsal.ts';
import type { AgentTurn } from './turn.ts';
import type { TurnCommitter } from './turn-committer.ts';

const configOf = ({ manifest }: App, { config }: Deployment): ValueObject => ({ ...manifest.config, ...config });

const UNLIMITED = Number.POSITIVE_INFINITY;

/**
 * How far a restored state may take the heap past its limit, since loading a state can take more than making it did.
 * One that was committed here under this limit must always load. Under a new and lower limit it must fit. One whose
 * earlier limit is unknown gets half the limit again.
 */
function overdraftFor({ app: running }: Agent, { program: { memory } }: App, reason: StartReason): number {
  if (reason === 'install') return 0;
  if (reason !== 'swap' && reason !== 'arrival') return UNLIMITED;
  if (!running) return memory / 2;
  return memory < running.program.memory ? 0 : UNLIMITED;
}

/** Runs an agent's lifecycle hooks in a `Rehearsal`. Nothing that they do counts until `Lifecycle` commits it. */
export class Hooks {
  constructor(
    private readonly core: HostCore,
    private readonly committer: TurnCommitter,
  ) {}

  /** @param handedOver the state as the last version's `stop` hook left it, which is not stored yet */
  async start(
    agent: Agent,
    app: App,
    deployment: Deployment,
    reason: StartReason,
    handedOver: Value | undefined,
  ): Promise<{ rehearsal: Rehearsal; fault: Fault | undefined }> {
    const rehearsal = new Rehearsal(this.core, this.committer, agent, app, overdraftFor(agent, app, reason));
    let state = handedOver === undefined ? this.#storedState(agent) : handedOver;
    const config = configOf(app, deployment);
    const { version } = agent.deployment;
    const upgradedFrom = reason === 'swap' && compareVersions(deployment.version, version) > 0 ? version : undefined;
    // A rebuild, a rollback or a first state is no upgrade, but keys that the state lacks need their defaults all the same.
    const isSeeded = reason === 'install' && state !== undefined;
    if (isSeeded || (!upgradedFrom && deployment.bundle !== agent.deployment.bundle))
      state = await this.#withDefaults(agent, app, state);
    const hasStart = !deployment.stopped && app.program.outline.hook.includes('start');
    this.setPhase(agent, 'loaded');
    this.setPhase(agent, 'initializing');
    const creation = reason === 'install' ? [['create', {}] as const] : [];
    let fault = await rehearsal.play([config, state, upgradedFrom], creation, deployment.pinned || hasStart);
    if (fault || deployment.stopped) return { rehearsal, fault };
    this.setPhase(agent, 'initialized');
    this.setPhase(agent, 'starting');
    fault = await rehearsal.play(undefined, [['start', { reason }]], deployment.pinned);
    return { rehearsal, fault };
  }

  /** A hook that throws or hangs is logged and undone, and the agent stops all the same. */
  async stop(agent: Agent, reason: StopReason): Promise<Rehearsal | undefined> {
    const { heaps } = this.core;
    const { app } = agent;
    if (!app) return undefined;
    this.setPhase(agent, 'stopping');
    if (!app.program.outline.hook.some((hook) => hook === 'stop' || hook === 'dispose')) return undefined;
    await heaps.putToSleep(agent);
    heaps.fetch(agent);
    const rehearsal = new Rehearsal(this.core, this.committer, agent, app);
    rehearsal.snapshot = agent.snapshot as Snapshot;
    await rehearsal.play(undefined, [['stop', { reason }]]);
    return rehearsal;
  }

  /** A stopped agent needs a heap again for its `dispose` hook. One whose bundle does not load goes without. */
  async revive(agent: Agent): Promise<Rehearsal | undefined> {
    const loading = this.core.apps.loadStored(agent.deployment.bundle);
    const app = await loading.then((signed) => this.core.apps.asRunBy(agent.name, signed)).catch(() => undefined);
    if (!app?.program.outline.hook.includes('dispose')) return undefined;
    const rehearsal = new Rehearsal(this.core, this.committer, agent, app);
    const fault = await rehearsal.play([configOf(app, agent.deployment), this.#storedState(agent), undefined], []);
    return fault ? undefined : rehearsal;
  }

  /** Whether another version would have completed a turn from this state. Nothing if it has no handler for it. */
  async wouldSucceed(
    agent: Agent,
    app: App,
    deployment: Deployment,
    state: Value | undefined,
    turn: AgentTurn,
  ): Promise<boolean | undefined> {
    const [group, , name] = turn.event;
    if (group === 'resume' || group === 'restore' || group === 'forget') return undefined;
    if (!app.program.outline[group].includes(name)) return undefined;
    const rehearsal = new Rehearsal(this.core, undefined, agent, app);
    const restore = [configOf(app, deployment), state, undefined] as const;
    if (await rehearsal.play(restore, [['start', { reason: 'rollback' }]])) return undefined;
    return !(await rehearsal.repeat(turn));
  }

  setPhase(agent: Agent, phase: Phase): void {
    agent.phase = phase;
    this.core.events.changed.emit(agent);
  }

  async #withDefaults(agent: Agent, app: App, state: Value | undefined): Promise<Value | undefined> {
    const blank = new Rehearsal(this.core, this.committer, agent, app);
    await blank.play([{}, undefined, undefined], []);
    return isObject(state) && isObject(blank.state) ? { ...blank.state, ...state } : state;
  }

  #storedState(agent: Agent): Value | undefined {
    this.core.heaps.fetch(agent);
    return agent.state && decodeState(agent.state);
  }
}
