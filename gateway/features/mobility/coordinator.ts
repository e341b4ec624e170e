import * as v from 'valibot';
import { addressOn, GATEWAY, GATEWAY_MANAGER, nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import { type Parcel, pack, unpack } from '../../../runtime/acl/cbor-form.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { failureReply, replyTo } from '../../../runtime/acl/replies.ts';
import { Emitter } from '../../../runtime/base/emitter.ts';
import { MidgeError, messageOf } from '../../../runtime/base/errors.ts';
import { PI } from '../../../runtime/base/profiles.ts';
import { Signal } from '../../../runtime/base/signal.ts';
import { packBundle } from '../../../runtime/bundle/transfer.ts';
import { toHex } from '../../../runtime/encoding/bytes.ts';
import type { Value } from '../../../runtime/encoding/value.ts';
import { HeldMail } from '../../../runtime/features/mobility/held-mail.ts';
import { labelOf } from '../../../runtime/features/mobility/snapshot.ts';
import { type Departure, isBirth, NodeStep, TRAVEL } from '../../../runtime/features/mobility/steps.ts';
import { sendBack } from '../../../runtime/host/post.ts';
import type { AgentStatus } from '../../../runtime/host/status.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Resolver } from '../../../runtime/router/router.ts';
import { BYTES } from '../../../runtime/store/codec.ts';
import { defineTable } from '../../../runtime/store/table.ts';
import type { Fleet } from '../../core/devices/fleet.ts';
import { hasAll, type Labelled, parseLabels, selects } from '../../core/devices/labels.ts';
import type { Deployer } from '../deploy/deployer.ts';
import type { Rollout } from '../deploy/rollout.ts';
import { runsFirstRelease, type Target } from '../deploy/target.ts';
import { hasPlace, type LocationRegistry, type LogEntry, type Traveller } from '../locations/location-registry.ts';
import { Census } from './census.ts';
import { Journeys } from './journeys.ts';
import { MissingAgents } from './missing.ts';
import { Moves } from './moves.ts';
import { Orphans } from './orphans.ts';
import { labelFrom, Ports } from './ports.ts';

const HELD_MAIL = defineTable('travel-mail', { codec: BYTES });

/** What a node sends back may be a full mailbox, and as much again that was on its way. */
const MAILBOXES_SENT_BACK = 8;
/** What a name costs in a list, beyond its characters, with room to spare for the rest of the message. */
const NAME_OVERHEAD = 4;

/** The gateway's part in travel: it decides moves, and knows where mail for each agent goes. */
export class MigrationCoordinator {
  /** An agent has come to rest, or ended. */
  readonly settled = new Emitter<[address: string]>();
  /** Rings once that is on disk. */
  readonly news: Signal;
  readonly journeys: Journeys;
  readonly moves: Moves;
  readonly census: Census;
  readonly orphans: Orphans;
  /** Agents that an operator is waiting to give an order about. */
  readonly pursued = new Set<{ readonly address: string }>();
  readonly #ports: Ports;
  readonly #missing: MissingAgents;
  /** `older` mail has been sent back by the node that the agent is leaving. */
  readonly #mail: HeldMail;

  constructor(
    readonly node: Node,
    readonly fleet: Fleet,
    readonly deployer: Deployer,
    readonly registry: LocationRegistry,
  ) {
    const { services } = node;
    this.news = new Signal(services.clock);
    this.#ports = new Ports(node, fleet, (name) => deployer.locator.targetOf(name));
    this.#mail = new HeldMail(services.journal, HELD_MAIL);
    this.journeys = new Journeys(node, registry, this.#ports, deployer);
    this.orphans = new Orphans(node, registry, this.#ports);
    this.#missing = new MissingAgents(node, registry, (traveller) =>
      traveller.ended ? this.#onSettled(traveller, 'loss') : this.moves.giveUp(traveller),
    );
    this.moves = new Moves(services, registry, this.journeys, this.#ports, this.#mail, {
      codeOf: (id) => this.#codeOf(toHex(id)),
      isOrderOwed: ({ address, isOrphan }) =>
        isOrphan ||
        [...this.pursued].some((one) => one.address === address) ||
        deployer.reconciler.owesOrderTo(address),
      onCutOff: (traveller) => traveller.isCopy || this.#missing.add(traveller, traveller.journey.expiresAt),
      onSettled: (traveller, cause) => this.#onSettled(traveller, cause),
    });
    const { journeys, moves } = this;
    this.census = new Census({
      node,
      fleet,
      deployer,
      register: registry,
      journeys,
      moves,
      ports: this.#ports,
      missing: this.#missing,
    });
    deployer.begun.on((rollout) => this.#onRollout(rollout));
  }

  async restore(): Promise<void> {
    await this.#mail.restore();
    await this.census.restore();
    this.moves.resume();
    this.#missing.resume();
  }

  onRemoving(device: Target): void {
    if (!runsFirstRelease(device)) return;
    for (const traveller of this.registry.away.values())
      if (traveller.place === device.name && !traveller.move) traveller.outlivesRemoval = true;
  }

  onRemoved(device: string): void {
    this.moves.abandon(device);
    this.census.forget(device);
  }

  /** A removed device has been told that it is, and so ends its visitors. */
  onTurnedAway(device: string): void {
    this.#missing.giveUp(({ ended, place, outlivesRemoval }) => ended !== null && place === device && !outlivesRemoval);
  }

  /** A device has reported an agent that the register places elsewhere. */
  onStrayReport(device: string, name: string, status: AgentStatus | undefined): void {
    this.census.sight(device, addressOn(device, name), status && labelFrom(status));
  }

  close(): void {
    this.moves.close();
    this.#missing.close();
  }

  /** Takes a step from a device. */
  read(from: string, content: Value | undefined): void {
    const step = v.safeParse(NodeStep, content, { abortEarly: true });
    if (step.success) this.hear(from, step.output);
    else this.node.notice(`dropped a message about a move from ${from}, which cannot be read.`);
  }

  hear(from: string, step: NodeStep): void {
    if (step.step === 'depart') this.#depart(from, step);
    else if (step.step === 'census' || (step.step === 'flushed' && step.agent === GATEWAY_MANAGER))
      this.census.hear(from, step);
    else if (step.step === 'mail') this.#takeBack(from, step.agent, step.parcel);
    else if (step.step !== 'disposed') this.moves.hear(from, step);
    else if (nodeOf(step.agent) === from && !this.registry.away.has(step.agent))
      this.deployer.retire(step.agent, step.tag);
  }

  /** The endpoint of a receiver that is away, which gets its copy now or once its move is decided. */
  readonly resolve: Resolver = (address, { receivers }, from) => {
    const { away } = this.registry;
    const traveller = away.size > 0 ? away.get(address) : undefined;
    if (!traveller) return undefined;
    // A node has seen to its own agents. For one that is away, it has sent a separate copy that names no other.
    return receivers.length === 1 || nodeOf(address) !== from ? (copy) => this.#pass(traveller, copy) : () => undefined;
  };

  /** Answers `ctx.neighbours`. @returns whether that is what the message was */
  answer(question: Message): boolean {
    const { ontology, performative, sender, content } = question;
    if (ontology !== TRAVEL || performative !== 'request' || typeof content !== 'string') return false;
    const { post } = this.node.services;
    const asker = { ...question, replyTo: undefined };
    try {
      post.send(pack(replyTo(asker, GATEWAY_MANAGER, 'inform', this.#neighboursOf(sender, content))));
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      post.send(pack(failureReply(asker, GATEWAY_MANAGER, error)));
    }
    return true;
  }

  /** Only those that the agent would be let into. */
  #neighboursOf(agent: string, labels: string): string[] {
    const place = this.registry.placeOf(agent);
    const status = this.deployer.locator.statusOf(agent);
    const owner = this.journeys.ownerOf(agent, status && labelFrom(status));
    const isOpen = (node: Labelled): boolean =>
      !this.journeys.barrier(status?.app ?? nameOf(agent), owner, node, node.name !== nodeOf(agent));
    const wanted = labels === '' ? {} : parseLabels([labels]);
    let room = ((this.#ports.member(place)?.profile ?? PI).message * 3) / 4;
    return [{ name: GATEWAY, labels: {}, isReachable: true }, ...this.fleet.members]
      .filter((node) => node.name !== place && node.isReachable && hasAll(node.labels, wanted) && isOpen(node))
      .map(({ name }) => name)
      .filter((name) => {
        room -= name.length + NAME_OVERHEAD;
        return room >= 0;
      });
  }

  /** One that is not on record there is sent back. If the gateway knows of another, this one must not run. */
  #depart(from: string, departure: Departure): void {
    const { agent, to, cause, luggage } = departure;
    const isStray = this.registry.placeOf(agent) !== from;
    const staysThere = to !== null && !isBirth(cause);
    this.moves.depart(from, departure);
    if (!isStray || this.census.sight(from, agent, staysThere ? labelOf(luggage) : undefined)) return;
    if (staysThere && this.deployer.locator.statusOf(agent)) this.#ports.order(from, 'stop', agent);
  }

  #pass(traveller: Traveller, parcel: Parcel): void {
    const { address, place } = traveller;
    const isDecided = hasPlace(traveller) && !this.census.isAwaiting(place);
    const refusal = isDecided ? undefined : this.#mail.refusal(address, parcel, PI);
    if (isDecided) this.#ports.post(place, parcel);
    else if (!refusal) this.#mail.add(address, 'newer', parcel);
    else sendBack(this.node.services.post, parcel.message, address, refusal);
  }

  /** It can overtake its `depart`, which is in another lane. It reaches that one agent, whatever it says. */
  #takeBack(from: string, agent: string, bytes: Uint8Array): void {
    try {
      const parcel = pack({ ...unpack(bytes).message, receivers: [agent] });
      if (this.registry.placeOf(agent) !== from) {
        if (this.census.hold(from, 'older', parcel)) return;
        throw new MidgeError('denied', 'the agent is not there.');
      }
      const refusal = this.#mail.refusal(agent, parcel, PI, MAILBOXES_SENT_BACK);
      if (refusal) throw new MidgeError('quota', refusal.message);
      this.#mail.add(agent, 'older', parcel);
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      this.node.notice(`dropped mail for ${agent} that ${from} sent back: ${messageOf(error)}`);
    }
  }

  #codeOf(id: string): Promise<Uint8Array> | undefined {
    const { bundles } = this.deployer;
    if (bundles.has(id))
      return bundles.get(id).then(async (bundle) => (await bundles.transferOf(bundle, undefined)).bytes);
    const { host } = this.node;
    return host.components.apps.has(id)
      ? host.findBundle(id).then((bytes) => packBundle(bytes as Uint8Array))
      : undefined;
  }

  /** An operator has said anew what an agent is to be. A removal in the agent's own name only records that it has ended. */
  #onRollout({ record }: Rollout): void {
    const concerns = (address: string): boolean => {
      const home =
        nameOf(address) === record.agent && record.by !== address && this.deployer.locator.targetOf(nodeOf(address));
      return !!home && selects(record.selector, home);
    };
    this.#missing.giveUp(({ address }) => concerns(address));
    if (!record.install) this.orphans.endCopies(concerns);
  }

  /** One that was lost with its node is installed afresh. One that ended in any other way stays gone. */
  #onSettled(traveller: Traveller, cause: LogEntry['cause']): void {
    const { address, ended, label } = traveller;
    this.census.noteSettled(address);
    this.orphans.review(traveller);
    const isOffCourse = cause === 'loss' || cause === 'restore';
    if (ended && !isOffCourse && !isBirth(cause)) this.deployer.retire(address, label?.tag ?? '');
    this.deployer.reconciler.follow(address, isOffCourse);
    this.settled.emit(address);
    this.node.services.journal.afterCommit(() => this.news.ring());
  }
}
