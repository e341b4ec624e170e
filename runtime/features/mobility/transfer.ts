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
import { packContacts, saveContacts, unpackContacts } from '../../host/contacts.ts';
import { nextDaily, parseDaily } from '../../host/daily.ts';
import { bundlesOf, type Deployment, deploymentOf } from '../../host/deployment.ts';
import type { Floors } from '../../host/floors.ts';
import type { Lifecycle } from '../../host/lifecycle.ts';
import { noticeIn } from '../../host/notices.ts';
import type { Probations } from '../../host/probations.ts';
import { checkHeap, checkStorage } from '../../host/room.ts';
import { type StoredTimer, storedTimer } from '../../host/timers.ts';
import type { Parts } from '../../host/turn-committer.ts';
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
  constructor(
    private readonly parts: Parts,
    readonly agents: Map<string, Agent>,
    readonly apps: Apps,
    private readonly floors: Floors,
    private readonly lifecycle: Lifecycle,
    private readonly probations: Probations,
    readonly exclusively: (job: () => Promise<void>) => Promise<void>,
  ) {}

  async manifestOf({ deployment }: Agent): Promise<Manifest> {
    return (await this.apps.loadStored(deployment.bundle)).manifest;
  }

  pack(agent: Agent): AgentSnapshot {
    const { deployment } = agent;
    this.parts.dormitory.fetch(agent);
    const state = splitState(agent.state ?? encodeCbor({}));
    const timers = [...(agent.timers?.values() ?? [])].map(storedTimer);
    return { ...labelOf(deployment), config: deployment.config, ...state, timers, ...packContacts(agent) };
  }

  /** Runs the hooks that an agent's leaving calls for. A version that is well enough to leave has passed its probation. */
  async stop(agent: Agent, isEnding: boolean): Promise<void> {
    if (agent.deployment.probation && !isEnding) await this.probations.pass(agent);
    if (isEnding) await this.lifecycle.remove(agent);
    else if (agent.app) (await this.lifecycle.rehearseStop(agent, 'move')).enter();
  }

  async restart(agent: Agent): Promise<void> {
    await this.lifecycle.start(agent, 'start');
  }

  checkCode(bytes: Uint8Array): Bundle {
    const bundle = this.apps.verify(bytes);
    checkStorage(this.parts, this.apps, this.agents, bundle, { pinned: false });
    return bundle;
  }

  /** Erases a stopped agent. @returns its waiting mail, less the notices that meant something only here */
  takeOut(agent: Agent): Parcel[] {
    const parcels: Parcel[] = [];
    for (let letter = agent.mailbox?.at(0); letter; letter = agent.mailbox?.at(0)) {
      this.parts.mail.consume(agent, letter);
      const notice = noticeIn(letter.message);
      if (!notice || 'copy' in notice.input) parcels.push(pack({ ...letter.message, receivers: [agent.address] }));
    }
    this.erase(agent);
    return parcels;
  }

  /** Any mail that it still has goes back. */
  erase(agent: Agent): void {
    this.agents.delete(agent.name);
    this.lifecycle.conclude(agent);
    for (const id of bundlesOf(agent.deployment)) this.apps.release(id);
  }

  /**
   * Puts an agent that wants to come through the checks of an install, and runs none of it. Its bundle must be stored.
   * @param grant what its manifest must hold for it to have been sent at all
   * @param absence how it left, if this is its home
   */
  async admit(name: string, luggage: AgentSnapshot, grant: string | undefined, absence: Absence): Promise<Deployment> {
    const { profile, node } = this.parts.services;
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
    if (fresh.bundle !== absence.bundle) await this.floors.checkIsNewest(fresh, undefined);
    this.parts.outputs.checkFree(new Agent(name, node, fresh), granted);
    checkHeap(this.parts, this.agents, manifest.memory, { pinned });
    this.#checkLuggage(luggage, Math.min(profile.state, this.parts.freeStorage()));
    return { ...fresh, stopped: luggage.stopped };
  }

  /** An agent that does not come up is entered stopped, with all that it brought. */
  async land({ name, deployment, luggage, isNew, problem, onEntering }: Landing): Promise<void> {
    const { services, dormitory, timers } = this.parts;
    const agent = new Agent(name, services.node, deployment);
    unpackContacts(agent, luggage);
    const raiseFloor = await this.floors.prepareRaise(deployment, name);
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
    this.lifecycle.amend(agent, {});
    services.journal.put(`state/${name}`, state);
    dormitory.keep(agent, undefined, state);
    this.lifecycle.halt(agent, start);
  }

  /** @returns how to enter its start, or why it has none */
  async #rehearse(agent: Agent, state: Value, isNew: boolean): Promise<(() => void) | string> {
    const { deployment } = agent;
    try {
      const app = await this.apps.loadStored(deployment.bundle);
      const swap = await this.lifecycle.rehearseSwap(agent, app, deployment, {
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
    const { profile, node } = this.parts.services;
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
    const { time } = this.parts.services;
    const { span, daily } = timer.schedule;
    if (!timer.isGuess) return timer;
    return { ...timer, due: daily ? nextDaily(daily, time.now()) : time.now() + span, isGuess: !time.isKnown };
  }
}
