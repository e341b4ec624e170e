import {
  addressOf,
  addressOn,
  checkName,
  GATEWAY,
  GATEWAY_MANAGER,
  nameOf,
  nodeOf,
} from '../../../runtime/acl/address.ts';
import type { Parcel } from '../../../runtime/acl/cbor-form.ts';
import type { Failure } from '../../../runtime/acl/replies.ts';
import { attempt } from '../../../runtime/base/attempt.ts';
import { PI } from '../../../runtime/base/profiles.ts';
import { DEFAULT_LIMITS } from '../../../runtime/bundle/travel-limits.ts';
import { mobility } from '../../../runtime/features/mobility/feature.ts';
import { HeldMail, type Pile } from '../../../runtime/features/mobility/held-mail.ts';
import type { Label } from '../../../runtime/features/mobility/snapshot.ts';
import type { NodeStep, Sighting } from '../../../runtime/features/mobility/steps.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { BYTES, RECORD } from '../../../runtime/store/codec.ts';
import { MemoryTable } from '../../../runtime/store/memory-table.ts';
import { defineTable } from '../../../runtime/store/table.ts';
import type { Fleet } from '../../core/devices/fleet.ts';
import { alertAbout } from '../../core/devices/trouble-alerts.ts';
import type { Deployer } from '../deploy/deployer.ts';
import { hasPlace, type LocationRegistry, labelFrom, type Traveller } from '../locations/location-registry.ts';
import type { MissingAgents } from './missing.ts';
import type { Moves } from './moves.ts';
import type { NodeLinks } from './node-links.ts';
import type { Placements } from './placements.ts';
import type { TravelPolicy } from './travel-policy.ts';

type Answer = Extract<NodeStep, { step: 'census' | 'flushed' }>;

/** An open question to a device whose agents may not be the ones on record. */
interface Inquiry {
  /** Whether its own answer is awaited. If not, only those of the devices in `disputes` are. */
  isDue: boolean;
  /** The number of the question that it has been sent. */
  question?: number;
  /** An operator has restored the gateway, and the device has not answered since. */
  isFromBackup: boolean;
  /** The agents in its status reports that the registry places elsewhere. */
  strays: Record<string, Label>;
  /** The agents that it claims, each with the device that has been asked whether it still has it. */
  disputes: Record<string, string>;
}

const INQUIRIES = defineTable<Inquiry>('census', { codec: RECORD });
const HELD_MAIL = defineTable('census-mail', { codec: BYTES });

/** `superseded` counts, since a rollout gets that status on a device that the agent has since left. */
const ARRIVED: readonly unknown[] = ['done', 'superseded'];
const MOST_STRAYS = 1024;
const MAILBOXES_HELD = 8;
const RESTORED: Failure = { code: 'interrupted', message: 'the gateway was restored from a backup during the move.' };

/**
 * Corrects the registry after a restore, by asking each device which agents it has. Any device can make the gateway
 * think that it has lost messages, so a claim counts only once the agent's recorded place has denied having it, unless
 * an operator restored the gateway and that place has not answered yet.
 */
export class LocationRecovery {
  readonly #inquiries: MemoryTable<Inquiry>;
  /** By device: `older` mail is for an agent that it may turn out to have, and `newer` mail is from one. */
  readonly #mail: HeldMail;
  /** For each agent, the last question that had been sent when it came to rest. An answer to that one is out of date. */
  readonly #settledAfter = new Map<string, number>();
  #lastQuestion = 0;

  constructor(
    private readonly node: Node,
    private readonly fleet: Fleet,
    private readonly registry: LocationRegistry,
    private readonly deployer: Deployer,
    private readonly links: NodeLinks,
    private readonly policy: TravelPolicy,
    private readonly moves: Moves,
    private readonly placements: Placements,
    private readonly missing: MissingAgents,
  ) {
    const { journal } = node.services;
    placements.settled.on((address) => {
      if (this.#inquiries.size > 0) this.#settledAfter.set(address, this.#lastQuestion);
      else this.#settledAfter.clear();
    });
    this.#inquiries = new MemoryTable(journal, INQUIRIES);
    this.#mail = new HeldMail(journal, HELD_MAIL);
    deployer.resync.finished.on(({ name }, findings) => findings && this.ask(name));
    fleet.strayReported.on(({ name }, agent, status) =>
      this.noteStray(name, addressOn(name, agent), status && labelFrom(status)),
    );
    fleet.holdStray = (device, parcel) => this.hold(device, 'newer', parcel);
    fleet.removed.on((device) => {
      this.#inquiries.delete(device);
      this.#mail.take(device);
      this.#reopenDisputesWith(device);
    });
  }

  async restore(): Promise<void> {
    await this.#inquiries.restore();
    await this.#mail.restore();
    // A question from an earlier run, or from one that a backup lacks, must not share its number with a new one.
    this.#lastQuestion = this.node.run;
    for (const [device, { question }] of this.#inquiries) if (question) this.ask(device);
  }

  /** An operator has restored the gateway. */
  doubtAll(): void {
    for (const { name } of this.fleet.members) this.#update(name, { isDue: true, isFromBackup: true });
  }

  /** A device has claimed that the gateway's data is old. It is asked once it has reported its agents. */
  doubt(device: string): void {
    this.#update(device, { isDue: true, question: undefined });
  }

  /** Asks a device which agents it has. Call it only once its status reports are in. */
  ask(device: string): void {
    const question = ++this.#lastQuestion;
    this.#update(device, { isDue: true, question });
    this.links.send(device, { step: 'census', agent: GATEWAY_MANAGER, epoch: question, mark: '' });
  }

  isAwaiting(device: string): boolean {
    return this.#inquiries.get(device)?.isDue ?? false;
  }

  /**
   * A device has reported an agent that the registry places elsewhere. With no label, that agent has gone from it.
   * @returns whether its claim will be judged later
   */
  noteStray(device: string, address: string, label: Label | undefined): boolean {
    const inquiry = this.#inquiries.get(device);
    if (!inquiry) return false;
    const { [address]: _, ...strays } = inquiry.strays;
    if (Object.keys(strays).length < MOST_STRAYS)
      this.#update(device, { strays: label ? { ...strays, [address]: label } : strays });
    return true;
  }

  /** Keeps mail until it is known whether the device has the agent. @returns whether it did */
  hold(device: string, pile: Pile, parcel: Parcel): boolean {
    const isHeld = this.#inquiries.has(device) && !this.#mail.refusal(device, parcel, PI, MAILBOXES_HELD);
    if (isHeld) this.#mail.add(device, pile, parcel);
    return isHeld;
  }

  hear(device: string, answer: Answer): void {
    const inquiry = this.#inquiries.get(device);
    if (inquiry?.question !== answer.epoch) return;
    const isCurrent = (address: string): boolean =>
      isAgent(address) && !this.moves.isUnderWay(address) && (this.#settledAfter.get(address) ?? 0) < answer.epoch;
    const sightings = this.#sightingsAt(device, inquiry, answer);
    const recorded = [...this.registry.away.values()].filter(({ place }) => place === device);
    const away = answer.step === 'census' ? answer.away : this.#unreportedAt(device);
    for (const address of [...recorded.map((traveller) => traveller.address), ...away].filter(isCurrent)) {
      const isThere = sightings.has(address) && sightings.get(address)?.stage !== 'offered';
      if (!isThere && this.registry.placeOf(address) === device) this.#markMissing(address, device);
    }
    const disputes: Inquiry['disputes'] = {};
    for (const sighting of [...sightings.values()].filter(({ agent }) => isCurrent(agent))) {
      const rival = this.#judge(device, inquiry, sighting);
      if (rival) disputes[sighting.agent] = rival;
    }
    if (Object.keys(disputes).length === 0) this.#inquiries.delete(device);
    else this.#update(device, { isDue: false, question: undefined, isFromBackup: false, disputes });
    for (const traveller of recorded.filter(hasPlace)) this.placements.releaseMail(traveller);
    this.#releaseMail(device, disputes);
    this.#reopenDisputesWith(device);
  }

  /** Release 0.1.0 only echoes the question, so there is nothing to go by but its status reports. */
  #sightingsAt(device: string, { strays }: Inquiry, answer: Answer): Map<string, Sighting> {
    const listed = [...(this.deployer.locator.targetOf(device)?.agents.values() ?? [])]
      .map((status): [string, Label] => [addressOn(device, status.name), labelFrom(status)])
      .filter(([address]) => this.registry.away.has(address));
    const reported = [...Object.entries(strays), ...listed].map(
      ([agent, label]): Sighting => ({ agent, label, stage: 'alive' }),
    );
    if (answer.step === 'flushed') return byAgent(reported);
    // The answer leaves out the device's own agents that are at rest.
    const atHome = reported.filter(({ agent }) => nodeOf(agent) === device && !answer.away.includes(agent));
    return byAgent([...atHome, ...answer.sightings]);
  }

  /** The agents that were deployed to a device, and that it does not list. */
  #unreportedAt(device: string): string[] {
    const { rollouts } = this.deployer;
    const target = this.deployer.locator.targetOf(device);
    const isDeployed = (name: string): boolean =>
      rollouts.concerning(device, name).find((one) => target && ARRIVED.includes(one.statusOn(target)))?.record
        .install != null;
    return [...rollouts.agentsFor(device)]
      .filter((name) => !target?.agents.has(name) && isDeployed(name))
      .map((name) => addressOf(name, device));
  }

  #markMissing(address: string, device: string): void {
    if (this.registry.get(address)?.missingUntil) return;
    const traveller = this.policy.recover(address, device);
    this.moves.forget(traveller);
    this.links.noteAgent(device, address, null);
    this.missing.add(traveller, this.node.services.time.now() + DEFAULT_LIMITS.lifetime);
  }

  /** @returns the device that must answer before the claim can be decided, if one must */
  #judge(device: string, inquiry: Inquiry, sighting: Sighting): string | undefined {
    const { agent, stage } = sighting;
    const place = this.registry.placeOf(agent);
    const rival = this.#inquiries.get(place);
    const isDevice = this.fleet.has(place);
    const isRecordOld = stage === 'alive' && inquiry.isFromBackup && (!isDevice || rival?.isFromBackup);
    if (stage === 'offered') this.#dismiss(device, sighting);
    else if (place === device || this.registry.get(agent)?.missingUntil || isRecordOld) this.#accept(device, sighting);
    else if (!isDevice || (agent in inquiry.disputes && !rival?.isDue)) this.#dismiss(device, sighting);
    else {
      if (!rival?.isDue) this.ask(place);
      return place;
    }
    return undefined;
  }

  #accept(device: string, sighting: Sighting): void {
    const { agent, stage } = sighting;
    const [known, place] = [this.registry.get(agent), this.registry.placeOf(agent)];
    if (place === device && stage === 'alive' && !known?.move && !known?.missingUntil) return;
    if (place === GATEWAY) this.node.features.use(mobility).expel(agent, `it has moved to ${device} since the backup`);
    this.#relocate(this.policy.recover(agent, device, sighting), device, sighting);
  }

  /** An agent that was found frozen goes on there, as after a failed move. */
  #relocate(traveller: Traveller, place: string, { label, stage }: Sighting): void {
    const { address, place: from, move } = traveller;
    this.moves.forget(traveller);
    Object.assign(traveller, { place, label, missingUntil: undefined });
    this.registry.note(traveller, { event: 'arrived', cause: 'restore', from, to: place, code: null, reason: null });
    if (from !== place) this.links.noteAgent(from, address, null);
    this.links.noteAgent(place, address, label);
    for (const node of new Set([from, move?.from ?? from, move?.to ?? from, nodeOf(address)]))
      if (node !== place) this.links.send(node, { step: 'drop', agent: address });
    this.placements.releaseMail(traveller);
    if (stage === 'frozen')
      this.placements.sendEntry(traveller, { from: place, to: move?.to ?? null, cause: 'move', failure: RESTORED });
    this.placements.settle(traveller, 'restore');
  }

  /** A running duplicate may hold state that exists nowhere else, so it is only stopped. */
  #dismiss(device: string, { agent, stage }: Sighting): void {
    if (stage !== 'alive') return void this.links.send(device, { step: 'drop', agent });
    this.links.order(device, 'stop', agent);
    const conflict = `${device} has ${agent}, which the gateway has on record on ${this.registry.placeOf(agent)}`;
    alertAbout(this.node, GATEWAY, `${conflict}. The one on ${device} has been stopped, with its state kept.`);
  }

  #releaseMail(device: string, disputes: Inquiry['disputes']): void {
    for (const [pile, parcels] of Object.entries(this.#mail.takeApart(device)) as [Pile, Parcel[]][]) {
      for (const parcel of parcels) {
        const agent = pile === 'older' ? (parcel.message.receivers[0] as string) : parcel.message.sender;
        if (agent in disputes) this.#mail.add(device, pile, parcel);
        else if (this.registry.placeOf(agent) !== device)
          this.node.notice(`dropped mail of ${agent} from ${device}, which does not have it.`);
        else if (pile === 'older') this.links.post(device, parcel);
        else this.node.router.receive(parcel, device);
      }
    }
  }

  #reopenDisputesWith(rival: string): void {
    for (const [device, { isDue, disputes }] of this.#inquiries)
      if (!isDue && Object.values(disputes).includes(rival)) this.ask(device);
  }

  #update(device: string, changes: Partial<Inquiry>): void {
    const inquiry = this.#inquiries.get(device) ?? { isDue: true, isFromBackup: false, strays: {}, disputes: {} };
    this.#inquiries.set(device, { ...inquiry, ...changes });
  }
}

const byAgent = (sightings: Sighting[]): Map<string, Sighting> => new Map(sightings.map((one) => [one.agent, one]));

/** No device may claim `ops@`, `node@` or the like. */
const isAgent = (address: string): boolean => attempt(() => checkName(nameOf(address))).problem === undefined;
