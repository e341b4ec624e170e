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
import { MidgeError } from '../../../runtime/base/errors.ts';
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
import { hasPlace, type LocationRegistry } from '../locations/location-registry.ts';
import type { Journeys } from './journeys.ts';
import type { MissingAgents } from './missing.ts';
import type { Moves } from './moves.ts';
import { labelFrom, type Ports } from './ports.ts';

type Answer = Extract<NodeStep, { step: 'census' | 'flushed' }>;

/** About a device whose travellers may not be the ones on record. */
interface Inquiry {
  /** Whether its answer is awaited, or else only that of the devices in `disputes`. */
  isDue: boolean;
  /** The number of the question that it has been sent. */
  question?: number;
  /** An operator has restored the gateway, and the device has not answered since. */
  isFromBackup: boolean;
  /** The agents in its status reports that the register places elsewhere. */
  strays: Record<string, Label>;
  /** The agents that it claims, each with the device that has been asked whether it still has it. */
  disputes: Record<string, string>;
}

export interface CensusParts {
  readonly node: Node;
  readonly fleet: Fleet;
  readonly deployer: Deployer;
  readonly register: LocationRegistry;
  readonly ports: Ports;
  readonly journeys: Journeys;
  readonly moves: Moves;
  readonly missing: MissingAgents;
}

const INQUIRIES = defineTable<Inquiry>('census', { codec: RECORD });
const HELD_MAIL = defineTable('census-mail', { codec: BYTES });

/** A rollout is superseded on a device that no longer has what it put there. */
const ARRIVED: readonly unknown[] = ['done', 'superseded'];
const MOST_STRAYS = 1024;
const MAILBOXES_HELD = 8;

/**
 * Puts the register right after a restore, by asking each device which agents it has. Any device can make the gateway
 * think that it has lost messages, so a claim counts only once the agent's recorded place has denied having it, unless
 * an operator restored the gateway and that place has not answered yet.
 */
export class Census {
  readonly #inquiries: MemoryTable<Inquiry>;
  /** By device: `older` mail is for an agent that it may turn out to have, and `newer` mail is from one. */
  readonly #mail: HeldMail;
  /** For each agent, the last question that had been sent when it came to rest. An answer to that one is out of date. */
  readonly #settledAfter = new Map<string, number>();
  #lastQuestion = 0;

  constructor(private readonly parts: CensusParts) {
    const { journal } = parts.node.services;
    this.#inquiries = new MemoryTable(journal, INQUIRIES);
    this.#mail = new HeldMail(journal, HELD_MAIL);
  }

  async restore(): Promise<void> {
    await this.#inquiries.restore();
    await this.#mail.restore();
    // A question from an earlier run, or from one that a backup lacks, must not share its number with a new one.
    this.#lastQuestion = this.parts.node.run;
    for (const device of this.#inquiries.keys()) if (this.#inquiries.get(device)?.question) this.take(device);
  }

  /** An operator has restored the gateway. */
  doubtAll(): void {
    for (const { name } of this.parts.fleet.members) this.#update(name, { isDue: true, isFromBackup: true });
  }

  /** What the gateway knows of a device may be old. It is about to report its agents. */
  doubt(device: string): void {
    this.#update(device, { isDue: true, question: undefined });
  }

  /** Asks a device, whose status reports must be in. */
  take(device: string): void {
    const question = ++this.#lastQuestion;
    this.#update(device, { isDue: true, question });
    this.parts.ports.send(device, { step: 'census', agent: GATEWAY_MANAGER, epoch: question, mark: '' });
  }

  isAwaiting(device: string): boolean {
    return this.#inquiries.get(device)?.isDue ?? false;
  }

  /**
   * A device has spoken of an agent that the register places elsewhere. With no label, that agent has gone from it.
   * @returns whether that is yet to be judged
   */
  sight(device: string, address: string, label: Label | undefined): boolean {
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

  noteSettled(address: string): void {
    if (this.#inquiries.size > 0) this.#settledAfter.set(address, this.#lastQuestion);
    else this.#settledAfter.clear();
  }

  hear(device: string, answer: Answer): void {
    const inquiry = this.#inquiries.get(device);
    if (inquiry?.question !== answer.epoch) return;
    const { register, moves } = this.parts;
    const isCurrent = (address: string): boolean =>
      isAgent(address) && !moves.isUnderWay(address) && (this.#settledAfter.get(address) ?? 0) < answer.epoch;
    const sightings = this.#sightingsAt(device, inquiry, answer);
    const recorded = [...register.away.values()].filter(({ place }) => place === device);
    const away = answer.step === 'census' ? answer.away : this.#unreportedAt(device);
    for (const address of [...recorded.map((traveller) => traveller.address), ...away].filter(isCurrent)) {
      const isThere = sightings.has(address) && sightings.get(address)?.stage !== 'offered';
      if (!isThere && register.placeOf(address) === device) this.#markMissing(address, device);
    }
    const disputes: Inquiry['disputes'] = {};
    for (const sighting of [...sightings.values()].filter(({ agent }) => isCurrent(agent))) {
      const rival = this.#judge(device, inquiry, sighting);
      if (rival) disputes[sighting.agent] = rival;
    }
    if (Object.keys(disputes).length === 0) this.#inquiries.delete(device);
    else this.#update(device, { isDue: false, question: undefined, isFromBackup: false, disputes });
    for (const traveller of recorded.filter(hasPlace)) moves.releaseMail(traveller);
    this.#releaseMail(device, disputes);
    this.#reopenDisputesWith(device);
  }

  /** A device has been removed from the fleet. */
  forget(device: string): void {
    this.#inquiries.delete(device);
    this.#mail.take(device);
    this.#reopenDisputesWith(device);
  }

  /** Release 0.1.0 only echoes the question, so there is nothing to go by but its status reports. */
  #sightingsAt(device: string, { strays }: Inquiry, answer: Answer): Map<string, Sighting> {
    const { register, ports } = this.parts;
    const listed = [...(ports.targetOf(device)?.agents.values() ?? [])]
      .map((status): [string, Label] => [addressOn(device, status.name), labelFrom(status)])
      .filter(([address]) => register.away.has(address));
    const reported = [...Object.entries(strays), ...listed].map(
      ([agent, label]): Sighting => ({ agent, label, stage: 'alive' }),
    );
    // Its answer leaves out its own agents that are at rest.
    const all =
      answer.step === 'census'
        ? [
            ...reported.filter(({ agent }) => nodeOf(agent) === device && !answer.away.includes(agent)),
            ...answer.sightings,
          ]
        : reported;
    return new Map(all.map((sighting) => [sighting.agent, sighting]));
  }

  /** The agents that were deployed to a device, and that it does not list. */
  #unreportedAt(device: string): string[] {
    const { rollouts } = this.parts.deployer;
    const target = this.parts.ports.targetOf(device);
    const isDeployed = (name: string): boolean =>
      rollouts.concerning(device, name).find((one) => target && ARRIVED.includes(one.statusOn(target)))?.record
        .install != null;
    return [...rollouts.agentsFor(device)]
      .filter((name) => !target?.agents.has(name) && isDeployed(name))
      .map((name) => addressOf(name, device));
  }

  #markMissing(address: string, device: string): void {
    const { node, register, journeys, moves, ports, missing } = this.parts;
    if (register.get(address)?.missingUntil) return;
    const traveller = journeys.recover(address, device);
    moves.forget(traveller);
    ports.noteAgent(device, address, null);
    missing.add(traveller, node.services.time.now() + DEFAULT_LIMITS.lifetime);
  }

  /** @returns the device that must answer before the claim can be decided, if one must */
  #judge(device: string, inquiry: Inquiry, sighting: Sighting): string | undefined {
    const { register, ports } = this.parts;
    const { agent, stage } = sighting;
    const place = register.placeOf(agent);
    const rival = this.#inquiries.get(place);
    const isDevice = ports.member(place) !== undefined;
    const isRecordOld = stage === 'alive' && inquiry.isFromBackup && (!isDevice || rival?.isFromBackup);
    if (stage === 'offered') this.#dismiss(device, sighting);
    else if (place === device || register.get(agent)?.missingUntil || isRecordOld) this.#accept(device, sighting);
    else if (!isDevice || (agent in inquiry.disputes && !rival?.isDue)) this.#dismiss(device, sighting);
    else {
      if (!rival?.isDue) this.take(place);
      return place;
    }
    return undefined;
  }

  #accept(device: string, sighting: Sighting): void {
    const { node, register, journeys, moves } = this.parts;
    const { agent, stage } = sighting;
    const [known, place] = [register.get(agent), register.placeOf(agent)];
    if (place === device && stage === 'alive' && !known?.move && !known?.missingUntil) return;
    if (place === GATEWAY) node.features.use(mobility).expel(agent, `it has moved to ${device} since the backup`);
    moves.relocate(journeys.recover(agent, device, sighting), device, sighting);
  }

  /** One that has been running may hold what nobody else has, so it is only stopped. */
  #dismiss(device: string, { agent, stage }: Sighting): void {
    const { node, register, ports } = this.parts;
    if (stage !== 'alive') return void ports.send(device, { step: 'drop', agent });
    ports.order(device, 'stop', agent);
    const conflict = `${device} has ${agent}, which the gateway has on record on ${register.placeOf(agent)}`;
    alertAbout(node, GATEWAY, `${conflict}. The one on ${device} has been stopped, with its state kept.`);
  }

  #releaseMail(device: string, disputes: Inquiry['disputes']): void {
    const { node, register, ports } = this.parts;
    for (const [pile, parcels] of Object.entries(this.#mail.takeApart(device)) as [Pile, Parcel[]][]) {
      for (const parcel of parcels) {
        const agent = pile === 'older' ? (parcel.message.receivers[0] as string) : parcel.message.sender;
        if (agent in disputes) this.#mail.add(device, pile, parcel);
        else if (register.placeOf(agent) !== device)
          node.notice(`dropped mail of ${agent} from ${device}, which does not have it.`);
        else if (pile === 'older') ports.post(device, parcel);
        else node.router.receive(parcel, device);
      }
    }
  }

  #reopenDisputesWith(rival: string): void {
    for (const device of this.#inquiries.keys()) {
      const { isDue, disputes } = this.#inquiries.get(device) as Inquiry;
      if (!isDue && Object.values(disputes).includes(rival)) this.take(device);
    }
  }

  #update(device: string, changes: Partial<Inquiry>): void {
    const inquiry = this.#inquiries.get(device) ?? { isDue: true, isFromBackup: false, strays: {}, disputes: {} };
    this.#inquiries.set(device, { ...inquiry, ...changes });
  }
}

/** No device may claim `ops@`, `node@` or the like. */
function isAgent(address: string): boolean {
  try {
    return checkName(nameOf(address)) !== undefined;
  } catch (error) {
    if (error instanceof MidgeError) return false;
    throw error;
  }
}
