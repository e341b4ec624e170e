import { type Parcel, pack } from '../../acl/cbor-form.ts';
import { MidgeError, within } from '../../base/errors.ts';
import { formatSize } from '../../base/units.ts';
import type { Bundle } from '../../bundle/bundle.ts';
import type { Manifest } from '../../bundle/manifest.ts';
import { toHex } from '../../encoding/bytes.ts';
import { decodeCbor, encodeCbor, toValue } from '../../encoding/cbor.ts';
import { decodeState, joinState, splitState } from '../../encoding/state.ts';
import type { Value } from '../../encoding/value.ts';
import { Agent } from '../../host/agent.ts';
import type { Apps } from '../../host/apps.ts';
import type { HostComponents } from '../../host/components.ts';
import { packContacts, saveContacts, unpackContacts } from '../../host/contacts.ts';
import { nextDaily, parseDaily } from '../../host/daily.ts';
import { bundlesOf, type Deployment, deploymentOf } from '../../host/deployment.ts';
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
  /** Runs in the commit that enters it, once it can take mail and before any of its effects. */
  onEntering(): void;
}

/**
 * Takes agents out of a host as plain data, and puts them in again. Like `Lifecycle`, it needs the node to itself for
 * all that it awaits, which `exclusively` gives it.
 */
export class AgentTransfer {
  readonly agents: Map<string, Agent>;
  readonly apps: Apps;
  readonly exclusively: Host['exclusively'];
  readonly #host: HostComponents;

  constructor(host: Host) {
    this.#host = host.components;
    this.agents = host.components.agents;
    this.apps = host.components.apps;
    this.exclusively = (job) => host.exclusively(job);
  }

  async manifestOf({ deployment }: Agent): Promise<Manifest> {
    return (await this.apps.loadStored(deployment.bundle)).manifest;
  }

  pack(agent: Agent): AgentSnapshot {
    const { deployment } = agent;
    this.#host.heaps.fetch(agent);
    const state = splitState(agent.state ?? encodeCbor({}));
    const timers = [...(agent.timers?.values() ?? [])].map(storedTimer);
    return { ...labelOf(deployment), config: deployment.config, ...state, timers, ...packContacts(agent) };
  }

  /** Runs the hooks that an agent's leaving calls for. A version that is well enough to leave has passed its probation. */
  async stop(agent: Agent, isEnding: boolean): Promise<void> {
    if (agent.deployment.probation && !isEnding) await this.#host.probations.pass(agent);
    if (isEnding) await this.#host.lifecycle.remove(agent);
    else if (agent.app) (await this.#host.lifecycle.rehearseStop(agent, 'move')).enter();
  }

  async restart(agent: Agent): Promise<void> {
    await this.#host.lifecycle.start(agent, 'start');
  }

  checkCode(bytes: Uint8Array): Bundle {
    const bundle = this.apps.verify(bytes);
    checkStorage(this.#host, bundle, { pinned: false });
    return bundle;
  }

  /** Erases a stopped agent. @returns its waiting mail, less the notices that meant something only here */
  takeOut(agent: Agent): Parcel[] {
    const parcels: Parcel[] = [];
    for (let entry = agent.mailbox?.at(0); entry; entry = agent.mailbox?.at(0)) {
      this.#host.mail.consume(agent, entry);
      const notice = noticeIn(entry.message);
      if (!notice || 'copy' in notice.input) parcels.push(pack({ ...entry.message, receivers: [agent.address] }));
    }
    this.erase(agent);
    return parcels;
  }

  /** Any mail that it still has goes back. */
  erase(agent: Agent): void {
    this.agents.delete(agent.name);
    this.#host.lifecycle.conclude(agent);
    for (const id of bundlesOf(agent.deployment)) this.apps.release(id);
  }

  /**
   * Puts an agent that wants to come through the checks of an install, and runs none of it. Its bundle must be stored.
   * @param grant what its manifest must hold for it to have been sent at all
   * @param absence how it left, if this is its home
   */
  async admit(name: string, luggage: AgentSnapshot, grant: string | undefined, absence: Absence): Promise<Deployment> {
    const { profile, node } = this.#host.services;
    const { pinned } = absence;
    const signed = await this.apps.loadStored(toHex(luggage.bundle));
    const { manifest } = signed;
    if (this.agents.has(name)) throw new MidgeError('conflict', `${node} has an agent "${name}" already.`);
    if (manifest.name !== luggage.app || manifest.version !== luggage.version)
      throw new MidgeError('bad-bundle', `its bundle is not ${luggage.app} ${luggage.version}.`);
    if (grant && !manifest.grants.includes(grant))
      throw new MidgeError('denied', `${manifest.name} does not have the "${grant}" grant.`);
    const granted = this.apps.asRunBy(name, signed).manifest;
    const fresh = deploymentOf(signed, { config: luggage.config, tag: luggage.tag, pinned }, undefined);
    // Had it stayed at home, it would have gone on as it is, however the floor has risen.
    if (fresh.bundle !== absence.bundle) await this.#host.floors.checkIsNewest(fresh, undefined);
    this.#host.events.starting.emit(new Agent(name, node, fresh), granted);
    checkHeap(this.#host, manifest.memory, { pinned });
    this.#checkLuggage(luggage, Math.min(profile.state, this.#host.storage.free));
    return { ...fresh, stopped: luggage.stopped };
  }

  /** An agent that does not come up is entered stopped, with all that it brought. */
  async land({ name, deployment, luggage, isNew, problem, onEntering }: Landing): Promise<void> {
    const { services, heaps, timers } = this.#host;
    const agent = new Agent(name, services.node, deployment);
    unpackContacts(agent, luggage);
    const raiseFloor = await this.#host.floors.prepareRaise(deployment, name);
    const state = joinState(luggage);
    const start = problem ?? (await this.#rehearse(agent, decodeState(state), isNew));
    raiseFloor();
    this.agents.set(name, agent);
    this.apps.share(deployment.bundle);
    saveContacts(agent, services.journal);
    timers.revive(
      agent,
      luggage.timers.map((timer) => this.#reckoned(timer)),
    );
    onEntering();
    if (typeof start !== 'string') return start();
    this.#host.lifecycle.amend(agent, {});
    STATES.put(services.journal, name, state);
    heaps.keep(agent, undefined, state);
    this.#host.lifecycle.halt(agent, start);
  }

  /** @returns how to enter its start, or why it has none */
  async #rehearse(agent: Agent, state: Value, isNew: boolean): Promise<(() => void) | string> {
    const { deployment } = agent;
    try {
      const app = await this.apps.loadStored(deployment.bundle);
      const swap = await this.#host.lifecycle.rehearseSwap(agent, app, deployment, {
        reason: isNew ? 'install' : 'arrival',
        state,
      });
      return () => swap.enter(deployment);
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      return error.message;
    }
  }

  #checkLuggage(luggage: AgentSnapshot, room: number): void {
    const { timers } = luggage;
    const state = joinState(luggage);
    const { profile, node } = this.#host.services;
    if (state.length > room) {
      const sizes = `${formatSize(state.length)}, and ${node} has room for ${formatSize(Math.max(0, room))}`;
      throw new MidgeError('too-large', `its state is ${sizes}.`);
    }
    if (timers.length > profile.timers)
      throw new MidgeError('quota', `it has ${timers.length} timers, and ${node} allows ${profile.timers}.`);
    within('its state', () => {
      toValue(decodeCbor(luggage.state));
      decodeState(state);
    });
    for (const { schedule } of timers) if (schedule.daily) parseDaily('00:00', schedule.daily.zone);
  }

  /** A due time that another node guessed means nothing here, so such a timer starts again. */
  #reckoned(timer: StoredTimer): StoredTimer {
    const { time } = this.#host.services;
    const { span, daily } = timer.schedule;
    if (!timer.isGuess) return timer;
    return { ...timer, due: daily ? nextDaily(daily, time.now()) : time.now() + span, isGuess: !time.isKnown };
  }
}
