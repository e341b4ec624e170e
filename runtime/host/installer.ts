import { checkName } from '../acl/address.ts';
import { located, MidgeError, messageOf } from '../base/errors.ts';
import type { Bundle } from '../bundle/bundle.ts';
import { verifyRollbackOrder } from '../bundle/rollback-order.ts';
import { checkRights } from '../bundle/trust-list.ts';
import { Agent } from './agent.ts';
import type { HostCore } from './core.ts';
import { bundlesOf, type Deployment, deploymentOf, type InstallOptions, runsTheSame } from './deployment.ts';
import type { PreparedWrite } from './floors.ts';
import type { Lifecycle, RehearsedStop } from './lifecycle.ts';
import type { Probations } from './probations.ts';
import { type Arrival, checkHeap, checkStorage } from './room.ts';

export type InstallOutcome = 'installed' | 'swapped' | 'unchanged';

/** An install that has passed every check that can be made without running any of its code. */
interface Admission extends Arrival {
  readonly name: string;
  readonly bundle: Bundle;
  readonly deployment: Deployment;
  /** Set if it needs a rollback order: marks that order as used. */
  readonly useOrder: PreparedWrite | undefined;
}

/** Installs, starts, parks and removes agents, with the checks for each. No turn may be under way. */
export class Installer {
  constructor(
    private readonly core: HostCore,
    private readonly lifecycle: Lifecycle,
    private readonly probations: Probations,
  ) {}

  /** Compiles a bundle ahead of `install`, so that the swap itself is brief. */
  async prepare(bytes: Uint8Array, options: InstallOptions): Promise<void> {
    const { bundle, deployment } = await this.#admit(bytes, options);
    await this.core.apps.load(bundle).catch((error) => Promise.reject(didNotStart(deployment, error)));
  }

  /** If anything fails, nothing has changed, and any older version goes on as it was. */
  async install(bytes: Uint8Array, options: InstallOptions): Promise<[Agent, InstallOutcome]> {
    const admission = await this.#admit(bytes, options);
    const { name, deployment, existing, evicted } = admission;
    if (existing && isInPlace(existing, deployment)) {
      if (evicted) await this.park(evicted);
      this.lifecycle.amend(existing, { tag: deployment.tag, setback: null });
      return [existing, 'unchanged'];
    }
    const agent = existing ?? new Agent(name, this.core.services.node, deployment);
    const eviction = evicted && (await this.#rehearsePark(evicted));
    try {
      await this.#swap(agent, admission, options, () => eviction?.commit());
    } catch (error) {
      eviction?.abandon();
      throw didNotStart(deployment, error);
    }
    return [agent, existing ? 'swapped' : 'installed'];
  }

  async start(agent: Agent): Promise<void> {
    const { name, deployment } = agent;
    if (deployment.parked) throw new MidgeError('conflict', `${name} is swapped out. Deploy it again.`);
    if (agent.phase === 'started') return;
    // While it was stopped, a pinned agent may have taken the heap that it needs.
    const app = await this.core.apps.loadStored(deployment.bundle).catch(() => undefined);
    if (app) checkHeap(this.core, app.manifest.memory, { pinned: deployment.pinned, existing: agent });
    await this.probations.start(agent, 'start');
    if (agent.problem) throw new MidgeError('conflict', `${name} cannot start: ${agent.problem}`);
  }

  /** Its bundle goes. Its state, timers and mail stay until it is installed again. */
  async park(agent: Agent, tag = agent.deployment.tag): Promise<void> {
    if (agent.deployment.parked) return this.lifecycle.amend(agent, { tag });
    (await this.#rehearsePark(agent)).commit({ tag });
  }

  async remove(agent: Agent): Promise<void> {
    // Otherwise removing an app during its probation would let an older version in.
    if (agent.deployment.probation) await this.core.floors.raise(agent.deployment, agent.name);
    await this.lifecycle.remove(agent);
    this.lifecycle.conclude(agent);
  }

  async followTrust(documents: readonly Uint8Array[]): Promise<void> {
    const halted = [...this.core.agents.values()].filter(
      ({ problem, deployment }) => problem && !deployment.stopped && !deployment.parked,
    );
    if (this.core.apps.followTrust(documents)) await this.#enforceTrust();
    for (const agent of halted) await this.probations.start(agent, 'start');
  }

  async #enforceTrust(): Promise<void> {
    const { trust } = this.core.apps;
    for (const agent of this.core.agents.values()) {
      try {
        if (agent.app) checkRights(trust, agent.app);
      } catch (error) {
        this.lifecycle.halt(agent, messageOf(error));
      }
    }
    for (const publisher of trust.revoked) await this.core.floors.forget(publisher);
  }

  async #admit(bytes: Uint8Array, options: InstallOptions): Promise<Admission> {
    const bundle = this.core.apps.verify(bytes);
    const name = options.name ?? bundle.manifest.name;
    const existing = this.core.agents.get(name);
    if (!existing) this.core.events.missing.emit(name);
    if (!existing) checkName(name);
    if (!existing?.isVisitor) this.core.events.admitting.emit(bundle.manifest);
    const old = existing?.deployment;
    if (old && old.app !== bundle.manifest.name) {
      throw new MidgeError('conflict', `"${name}" runs ${old.app}. Remove it first, or choose another name.`);
    }
    const deployment = deploymentOf(bundle, options, old);
    const useOrder = await this.#checkVersion(name, deployment, old, options);
    const other = options.swapOut === undefined ? undefined : this.core.agents.get(options.swapOut);
    const evicted = other === existing || other?.deployment.parked ? undefined : other;
    const admission = { name, bundle, deployment, pinned: deployment.pinned, existing, evicted, useOrder };
    if (existing && isInPlace(existing, deployment)) return admission;
    checkStorage(this.core, bundle, admission);
    checkHeap(this.core, bundle.manifest.memory, admission);
    return admission;
  }

  async #checkVersion(
    name: string,
    wanted: Deployment,
    old: Deployment | undefined,
    { rollback }: InstallOptions,
  ): Promise<PreparedWrite | undefined> {
    const { trust } = this.core.apps;
    // Ignore the running version if its key is revoked: whoever stole it may have signed any version number.
    const running = old && !trust.revoked.includes(old.publisher) ? old : undefined;
    if (!rollback) return void (await this.core.floors.checkIsNewest(wanted, running));
    const order = verifyRollbackOrder(rollback, trust);
    const runningFrom = [...this.core.agents.values()].filter(({ deployment }) => deployment.bundle === order.from);
    const names = runningFrom.map((agent) => agent.name);
    return this.core.floors.checkRollback(name, wanted, running, order, names);
  }

  /** @param makeRoom runs just before the new version's first turns are committed */
  async #swap(agent: Agent, admission: Admission, options: InstallOptions, makeRoom: () => void): Promise<void> {
    const { savedStates, timers } = this.core;
    const { bundle, deployment, existing, useOrder } = admission;
    const old = existing?.deployment;
    const lastGood = old?.probation?.fallback;
    const app = await this.core.apps.load(bundle);
    const isRollback = useOrder !== undefined && old !== undefined;
    const isUndo = isRollback && lastGood?.bundle === bundle.id;
    const state = isUndo ? (await savedStates.get(agent.name, 'swap'))?.state : undefined;
    const reason = isRollback ? 'rollback' : old ? 'swap' : 'install';
    const raiseFloor = options.probation ? undefined : await this.core.floors.prepareRaise(deployment, agent.name);
    const swap = await this.lifecycle.rehearseSwap(agent, app, deployment, { reason, state, mustStart: true });

    makeRoom();
    useOrder?.();
    raiseFloor?.();
    this.core.apps.retain(bundle, agent.problem !== undefined);
    this.core.agents.set(agent.name, agent);
    if (old && isRollback) savedStates.put(agent.name, 'rollback', old.version, swap.replacedState);
    if (old && !lastGood) savedStates.put(agent.name, 'swap', old.version, swap.replacedState);
    if (isUndo) timers.revive(agent, old.probation?.timers ?? []);
    const fallback = lastGood ?? (old && !old.parked ? { ...old, probation: null } : null);
    const orphans = [...(old?.probation?.timers ?? []), ...timers.unhandled(agent, app.program.outline.timers)];
    const probation = options.probation && !isUndo ? { left: options.probation, fallback, timers: orphans } : null;
    if (old) this.#release(old, probation?.fallback?.bundle);
    swap.commit({ ...deployment, probation });
  }

  /** Parking ends a probation, so it raises the floor as a removal does. */
  async #rehearsePark(agent: Agent): Promise<RehearsedStop> {
    const { deployment } = agent;
    const raiseFloor = deployment.probation && (await this.core.floors.prepareRaise(deployment, agent.name));
    const stop = await this.lifecycle.rehearseStop(agent, 'swap');
    const commit: RehearsedStop['commit'] = (changes) => {
      raiseFloor?.();
      this.#release(deployment);
      stop.commit({ ...changes, parked: true, probation: null });
    };
    return { ...stop, commit };
  }

  /** @param kept a bundle that stays in use once, as the fallback */
  #release(deployment: Deployment, kept?: string): void {
    const bundles = bundlesOf(deployment);
    const skipped = bundles.indexOf(kept as string);
    for (const [index, id] of bundles.entries()) if (index !== skipped) this.core.apps.release(id);
  }
}

/** Whether an install would change nothing. A version that has failed its probation is installed again, to get another. */
function isInPlace({ problem, deployment: old }: Agent, wanted: Deployment): boolean {
  return !problem && runsTheSame(old, wanted) && old.setback?.tag !== old.tag;
}

const didNotStart = ({ app, version }: Deployment, error: unknown): unknown =>
  located(`${app} ${version} did not start`, error);
