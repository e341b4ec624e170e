import { nodeOf } from '../../acl/address.ts';
import { laneOf, PRIORITIES } from '../../acl/message.ts';
import type { Failure } from '../../acl/replies.ts';
import type { Cancel } from '../../base/clock.ts';
import { MidgeError } from '../../base/errors.ts';
import { linkLimitOf } from '../../base/profiles.ts';
import { formatSize, KiB } from '../../base/units.ts';
import type { Bundle } from '../../bundle/bundle.ts';
import type { TravelLimits } from '../../bundle/travel-limits.ts';
import { fromHex } from '../../encoding/bytes.ts';
import { encodeCbor } from '../../encoding/cbor.ts';
import type { Value, ValueObject } from '../../encoding/value.ts';
import type { Agent } from '../../host/agent.ts';
import { introduce } from '../../host/contacts.ts';
import { type Deployment, deploymentOf } from '../../host/deployment.ts';
import { noticeTo } from '../../host/notices.ts';
import { DEFAULT_MOVE_TIMEOUT } from './limits.ts';
import type { MigrationRecords, PendingDeparture } from './records.ts';
import type { CopyRequest, MigrationRequest } from './requests.ts';
import type { AgentSnapshot } from './snapshot.ts';
import { type Departure, STEP_LANE } from './steps.ts';

/** Longer than the gateway waits before it gives an order again. */
const LONGEST_LINGER = 60_000;
const EXPIRY_RECHECK = 600_000;
/** More than a `depart` holds besides its snapshot. */
const STEP_OVERHEAD = KiB;

type Trip = Pick<Departure, 'agent' | 'to' | 'cause' | 'timeout' | 'parent' | 'limits'>;

export interface PostedAgent {
  readonly address: string;
  readonly bundle: Bundle;
  readonly to: string;
  readonly timeout: number;
  readonly state: Value;
  readonly config: ValueObject;
}

/** Freezes each agent that leaves as plain data, and hands it and its mail to the gateway. */
export class Departures {
  readonly #expiries = new Map<string, Cancel>();
  readonly #lingering = new Map<string, Cancel>();

  constructor(private readonly records: MigrationRecords) {
    records.services.time.corrected.on(() => {
      for (const address of records.hosted.keys()) this.#watchExpiry(address);
    });
  }

  /** Runs before the agents boot, so that none takes a turn after the one in which it asked to leave. */
  restore(): void {
    for (const address of this.records.hosted.keys()) {
      this.applyLimits(address);
      const agent = this.records.agentAt(address);
      if (agent?.isLeaving) agent.phase = 'stopped';
    }
  }

  /** Applies any pending departure, and the end of its journey, to an agent that has arrived or been restored. */
  applyLimits(address: string): void {
    const agent = this.records.agentAt(address);
    const { leave, passport } = this.records.hosted.get(address) ?? {};
    if (agent && (leave || passport?.isOverdue)) agent.isLeaving = true;
    this.#watchExpiry(address);
  }

  /** Retries every departure that had to wait. */
  resume(): void {
    for (const address of this.records.hosted.keys()) this.#consider(address);
  }

  request(agent: Agent, request: MigrationRequest): void {
    if (request.cause === 'end') this.#queueDeparture(agent, { to: null, cause: 'end', timeout: DEFAULT_MOVE_TIMEOUT });
    else if (request.cause === 'move') this.#queueDeparture(agent, { ...request, limits: agent.app?.manifest.travel });
    else this.#notifyIfRefused(agent, request, () => this.copy(agent, request, agent.app?.manifest.travel));
  }

  /** The agent takes no more turns here. Only an ending overrules a move that it is about to make. */
  #queueDeparture(agent: Agent, departure: PendingDeparture): void {
    if (!agent.isLeaving || departure.to === null) this.redirect(agent, departure);
  }

  /** An operator overrules anything but an ending. */
  redirect(agent: Agent, leave: PendingDeparture): void {
    const { hosted } = this.records;
    const record = hosted.get(agent.address);
    if (record?.leave?.to === null) return;
    agent.isLeaving = true;
    hosted.set(agent.address, { ...record, leave });
    this.#consider(agent.address);
  }

  /** A copy starts frozen, and leaves like any other agent, even if only to come back to this node. */
  copy(parent: Agent, request: CopyRequest, limits: TravelLimits | undefined): void {
    const { transfer, services } = this.records;
    const { address, to, cause, timeout, state } = request;
    const own = transfer.pack(parent);
    const snapshot: AgentSnapshot = {
      ...own,
      ...(state && { state: encodeCbor(state), aliases: [], timers: [] }),
      stopped: false,
      writers: [...own.writers, parent.address],
      awaited: [`${parent.address} `],
    };
    this.#checkFits(snapshot);
    introduce(parent, address, services.journal);
    this.#freeze(address, snapshot, parent.deployment);
    this.#depart({ agent: address, to, cause, timeout, limits, parent: parent.address }, snapshot);
  }

  /** Packs an agent that an operator has posted, whose bundle has been checked. Returns the function that sends it. */
  prepare({ address, bundle, to, timeout, state, config }: PostedAgent): () => void {
    const { name: app, version } = bundle.manifest;
    const label = { app, version, bundle: fromHex(bundle.id), tag: '', stopped: false };
    const snapshot = { ...label, config, state: encodeCbor(state), timers: [], writers: [], awaited: [] };
    this.#checkFits(snapshot);
    return () => {
      this.records.code.add(bundle);
      this.#freeze(address, snapshot, deploymentOf(bundle, { config }, undefined));
      this.#depart({ agent: address, to, cause: 'post', timeout }, snapshot);
    };
  }

  /** Keeps an agent here until `release`, or for a minute. */
  linger(address: string): void {
    this.#lingering.get(address)?.();
    const cancel = this.records.services.clock.after(LONGEST_LINGER, () => this.release(address));
    this.#lingering.set(address, cancel);
  }

  release(address: string): void {
    this.#lingering.get(address)?.();
    if (this.#lingering.delete(address)) this.#consider(address);
  }

  /** The node itself ends a journey, so that cutting its link gives an agent no more time. */
  #watchExpiry(address: string): void {
    const { hosted, services } = this.records;
    const { passport, leave } = hosted.get(address) ?? {};
    const agent = this.records.agentAt(address);
    this.#expiries.get(address)?.();
    this.#expiries.delete(address);
    if (!passport || !agent || leave) return;
    const left = services.time.isKnown ? passport.expiresAt - services.time.now() : EXPIRY_RECHECK;
    if (left > 0) {
      const wake = (): void => this.#watchExpiry(address);
      this.#expiries.set(address, services.clock.after(Math.min(left, EXPIRY_RECHECK), wake));
    } else {
      const to = passport.isCopy ? null : nodeOf(address);
      this.redirect(agent, { to, cause: 'expiry', timeout: DEFAULT_MOVE_TIMEOUT });
    }
  }

  /** The agent is no longer here. */
  forget(address: string): void {
    this.records.hosted.delete(address);
    this.#watchExpiry(address);
    this.release(address);
  }

  close(): void {
    for (const cancel of [...this.#expiries.values(), ...this.#lingering.values()]) cancel();
  }

  #consider(address: string): void {
    const { hosted, isLinked } = this.records;
    if (isLinked && hosted.get(address)?.leave) this.records.withTransfer(address, () => this.#tryToDepart(address));
  }

  async #tryToDepart(address: string): Promise<void> {
    const { hosted, mail, transfer } = this.records;
    const agent = this.records.agentAt(address);
    const { leave, passport } = hosted.get(address) ?? {};
    if (!agent || !leave || (leave.to !== null && this.#lingering.has(address))) return;
    const isEnding = leave.to === null;
    if (agent.deployment.parked && !isEnding) return this.#cancelDeparture(agent);
    await transfer.stop(agent, isEnding && !leave.hasRunLastHooks);
    // While its hooks ran, its journey may have expired or an operator may have ended it.
    if (hosted.get(address)?.leave !== leave) return;
    if (isEnding) hosted.set(address, { passport, leave: { ...leave, hasRunLastHooks: true } });
    if (isEnding && !passport) return this.#disposeAtHome(agent);
    // Wait while its mail to another frozen agent is held here, or what it sends from its next node would overtake that.
    if (mail.hasNewerFrom(address)) return;
    const packed = transfer.pack(agent);
    const snapshot = isEnding ? { ...packed, timers: [], writers: [], awaited: [], config: {} } : packed;
    const { to, cause, timeout, limits } = leave;
    const isSent = this.#notifyIfRefused(agent, leave, () => {
      this.#checkFits(snapshot);
      this.#takeOut(agent, snapshot);
      this.#depart({ agent: address, to, cause, timeout, limits: passport ? undefined : limits }, snapshot);
    });
    if (!isSent) await this.#cancelDeparture(agent);
  }

  #takeOut(agent: Agent, snapshot: AgentSnapshot): void {
    const { transfer, link, away } = this.records;
    const { address, deployment } = agent;
    this.#freeze(address, snapshot, deployment);
    if (!agent.isVisitor) away.set(address, { pinned: deployment.pinned, bundle: deployment.bundle });
    for (const { message, bytes } of transfer.takeOut(agent))
      link.tell({ step: 'mail', agent: address, parcel: bytes }, laneOf(message));
  }

  #freeze(address: string, snapshot: AgentSnapshot, deployment: Deployment): void {
    this.records.code.keep(deployment.bundle);
    this.records.frozen.set(address, { stage: 'departed', luggage: snapshot, deployment });
  }

  #depart({ limits, parent, ...trip }: Trip, snapshot: AgentSnapshot): void {
    const { link } = this.records;
    const given = { ...(limits && { limits }), ...(parent && { parent }) };
    const lanes = { busy: link.busyLanes(), taken: link.taken() };
    link.tell({ step: 'depart', ...trip, ...given, luggage: snapshot, ...lanes }, STEP_LANE);
  }

  /** An agent at home ends without the gateway's consent. The step must precede the status report, or it is installed again. */
  #disposeAtHome(agent: Agent): void {
    const { link, inTransfer, transfer } = this.records;
    link.tell({ step: 'disposed', agent: agent.address, tag: agent.deployment.tag }, PRIORITIES.indexOf('normal'));
    inTransfer.delete(agent.address);
    transfer.erase(agent);
  }

  async #cancelDeparture(agent: Agent): Promise<void> {
    const { hosted, host, services } = this.records;
    const { passport, leave } = hosted.get(agent.address) ?? {};
    const isExpired = leave?.cause === 'expiry';
    agent.isLeaving = false;
    if (passport) hosted.set(agent.address, { passport });
    else hosted.delete(agent.address);
    if (isExpired) services.log.add(agent.name, 'error', 'its journey is over, and it cannot be sent home.');
    else {
      if (!agent.deployment.stopped && !agent.deployment.parked) await host.components.lifecycle.start(agent, 'start');
      this.#watchExpiry(agent.address);
    }
  }

  #checkFits(snapshot: AgentSnapshot): void {
    const size = encodeCbor(snapshot).length + STEP_OVERHEAD;
    const limit = linkLimitOf(this.records.services.profile);
    if (size <= limit) return;
    const sizes = `${formatSize(size)}, and this node's link carries ${formatSize(limit)}`;
    throw new MidgeError('too-large', `its state, timers and contacts come to ${sizes}.`);
  }

  /** If the attempt throws, calls the agent's `moveFailed` hook and returns false. */
  #notifyIfRefused(agent: Agent, trip: { to: string | null; address?: string }, attempt: () => void): boolean {
    try {
      attempt();
      return true;
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      const failure: Failure = { code: error.code, message: error.message };
      const input = { to: trip.to, ...failure, ...(trip.address && { copy: trip.address }) };
      this.records.host.deliver(agent.name, noticeTo(agent.address, { hook: 'moveFailed', input }));
      return false;
    }
  }
}
