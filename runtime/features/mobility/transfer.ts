import { type Parcel, pack } from '../../acl/cbor-form.ts';
import { MidgeError, within } from '../../base/errors.ts';
import { formatSize } from '../../base/units.ts';
import type { Bundle } from '../../bundle/bundle.ts';
import { toHex } from '../../encoding/bytes.ts';
import { decodeCbor, encodeCbor, toValue } from '../../encoding/cbor.ts';
import { decodeState, joinState, splitState } from '../../encoding/state.ts';
import type { Value } from '../../encoding/value.ts';
import { Agent } from '../../host/agent.ts';
import { packContacts, saveContacts, unpackContacts } from '../../host/contacts.ts';
import { nextDaily, parseDaily } from '../../host/daily.ts';
import { type Deployment, deploymentOf } from '../../host/deployment.ts';
import type { Host } from '../../host/host.ts';
import { noticeIn } from '../../host/notices.ts';
import { checkHeap, checkStorage } from '../../host/room.ts';
import { STATES } from '../../host/tables.ts';
import { type StoredTimer, storedTimer } from '../../host/timers.ts';
import type { Absence } from './records.ts';
import { type AgentSnapshot, labelOf } from './snapshot.ts';

export interface Landing {
  readonly name: string;
  readonly deployment: Deployment;
  readonly luggage: AgentSnapshot;
  /** It has never run, so its `create` hook is due. */
  readonly isNew: boolean;
  /** Why it must stay stopped, if it must. */
  readonly problem: string | undefined;
  /** Runs in the commit that adds it, once it can take mail and before any of its effects. */
  onEntering(): void;
}

/** Takes agents out of a host as plain data, and puts them in again. Call its async methods inside `host.exclusively`. */
export class AgentTransfer {
  constructor(private readonly core: Host['components']) {}

  pack(agent: Agent): AgentSnapshot {
    const { deployment } = agent;
    this.core.heaps.fetch(agent);
    const state = splitState(agent.state ?? encodeCbor({}));
    const timers = [...(agent.timers?.values() ?? [])].map(storedTimer);
    return { ...labelOf(deployment), config: deployment.config, ...state, timers, ...packContacts(agent) };
  }

  /** Runs the hooks that an agent's leaving calls for. A version that leaves counts as having passed its probation. */
  async stop(agent: Agent, isEnding: boolean): Promise<void> {
    if (agent.deployment.probation && !isEnding) await this.core.probations.pass(agent);
    if (isEnding) await this.core.lifecycle.remove(agent);
    else if (agent.app) (await this.core.lifecycle.rehearseStop(agent, 'move')).commit();
  }

  checkCode(bytes: Uint8Array): Bundle {
    const bundle = this.core.apps.verify(bytes);
    checkStorage(this.core, bundle, { pinned: false });
    return bundle;
  }

  /** Erases a stopped agent. @returns its waiting mail, less the notices that meant something only here */
  takeOut(agent: Agent): Parcel[] {
    const parcels: Parcel[] = [];
    for (let entry = agent.mailbox?.at(0); entry; entry = agent.mailbox?.at(0)) {
      this.core.mail.consume(agent, entry);
      const notice = noticeIn(entry.message);
      if (!notice || 'copy' in notice.input) parcels.push(pack({ ...entry.message, receivers: [agent.address] }));
    }
    this.erase(agent);
    return parcels;
  }

  /** Bounces any mail that it still has. */
  erase(agent: Agent): void {
    this.core.lifecycle.conclude(agent);
  }

  /**
   * Makes the checks of an install for an arriving agent, and runs none of its code. Its bundle must be stored.
   * @param grant what its manifest must hold for it to have been sent at all
   * @param absence how it left, if this is its home
   */
  async admit(
    name: string,
    snapshot: AgentSnapshot,
    grant: string | undefined,
    absence?: Absence,
  ): Promise<Deployment> {
    const { profile, node } = this.core.services;
    const pinned = absence?.pinned ?? false;
    const signed = await this.core.apps.loadStored(toHex(snapshot.bundle));
    const { manifest } = signed;
    if (this.core.agents.has(name)) throw new MidgeError('conflict', `${node} has an agent "${name}" already.`);
    if (manifest.name !== snapshot.app || manifest.version !== snapshot.version)
      throw new MidgeError('bad-bundle', `its bundle is not ${snapshot.app} ${snapshot.version}.`);
    if (grant && !manifest.grants.includes(grant))
      throw new MidgeError('denied', `${manifest.name} does not have the "${grant}" grant.`);
    const granted = this.core.apps.asRunBy(name, signed).manifest;
    const fresh = deploymentOf(signed, { config: snapshot.config, tag: snapshot.tag, pinned }, undefined);
    // An agent that comes home with the bundle that it left with is exempt from a floor that has risen since.
    if (fresh.bundle !== absence?.bundle) await this.core.floors.checkIsNewest(fresh, undefined);
    this.core.events.starting.emit(new Agent(name, node, fresh), granted);
    checkHeap(this.core, manifest.memory, { pinned });
    this.#checkSnapshot(snapshot, Math.min(profile.state, this.core.storage.free));
    return { ...fresh, stopped: snapshot.stopped };
  }

  /** An agent that does not come up is added stopped, with all that it brought. */
  async land({ name, deployment, luggage: snapshot, isNew, problem, onEntering }: Landing): Promise<void> {
    const { services, heaps, timers } = this.core;
    const agent = new Agent(name, services.node, deployment);
    unpackContacts(agent, snapshot);
    const raiseFloor = await this.core.floors.prepareRaise(deployment, name);
    const state = joinState(snapshot);
    const start = problem ?? (await this.#rehearse(agent, decodeState(state), isNew));
    raiseFloor();
    this.core.agents.set(name, agent);
    this.core.apps.share(deployment.bundle);
    saveContacts(agent, services.journal);
    const rescheduled = snapshot.timers.map((timer) => this.#rescheduled(timer));
    timers.revive(agent, rescheduled);
    onEntering();
    if (typeof start !== 'string') return start();
    this.core.lifecycle.amend(agent, {});
    STATES.put(services.journal, name, state);
    heaps.keep(agent, undefined, state);
    this.core.lifecycle.halt(agent, start);
  }

  /** @returns a function that commits its start, or why it cannot start */
  async #rehearse(agent: Agent, state: Value, isNew: boolean): Promise<(() => void) | string> {
    const { deployment } = agent;
    try {
      const app = await this.core.apps.loadStored(deployment.bundle);
      const reason = isNew ? 'install' : 'arrival';
      const swap = await this.core.lifecycle.rehearseSwap(agent, app, deployment, { reason, state });
      return () => swap.commit(deployment);
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      return error.message;
    }
  }

  #checkSnapshot(snapshot: AgentSnapshot, room: number): void {
    const { timers } = snapshot;
    const state = joinState(snapshot);
    const { profile, node } = this.core.services;
    if (state.length > room) {
      const sizes = `${formatSize(state.length)}, and ${node} has room for ${formatSize(Math.max(0, room))}`;
      throw new MidgeError('too-large', `its state is ${sizes}.`);
    }
    if (timers.length > profile.timers)
      throw new MidgeError('quota', `it has ${timers.length} timers, and ${node} allows ${profile.timers}.`);
    within('its state', () => {
      toValue(decodeCbor(snapshot.state));
      decodeState(state);
    });
    for (const { schedule } of timers) if (schedule.daily) parseDaily('00:00', schedule.daily.zone);
  }

  /** A due time that another node guessed means nothing here, so such a timer starts again. */
  #rescheduled(timer: StoredTimer): StoredTimer {
    const { time } = this.core.services;
    const { span, daily } = timer.schedule;
    if (!timer.isGuess) return timer;
    return { ...timer, due: daily ? nextDaily(daily, time.now()) : time.now() + span, isGuess: !time.isKnown };
  }
}
