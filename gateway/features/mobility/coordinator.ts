import { GATEWAY, GATEWAY_MANAGER, nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import { type Parcel, pack, unpack } from '../../../runtime/acl/cbor-form.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { failureReply, replyTo } from '../../../runtime/acl/replies.ts';
import { attempt } from '../../../runtime/base/attempt.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { PI } from '../../../runtime/base/profiles.ts';
import { packBundle } from '../../../runtime/bundle/transfer.ts';
import { DEFAULT_LIMITS } from '../../../runtime/bundle/travel-limits.ts';
import { toHex } from '../../../runtime/encoding/bytes.ts';
import { HeldMail } from '../../../runtime/features/mobility/held-mail.ts';
import { labelOf } from '../../../runtime/features/mobility/snapshot.ts';
import {
  type Departure,
  type Entry,
  isBirth,
  type NodeStep,
  TRAVEL,
} from '../../../runtime/features/mobility/steps.ts';
import { sendBack } from '../../../runtime/host/post.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Resolver } from '../../../runtime/router/router.ts';
import { BYTES } from '../../../runtime/store/codec.ts';
import { defineTable } from '../../../runtime/store/table.ts';
import type { Fleet } from '../../core/devices/fleet.ts';
import { hasAll, type Labelled, parseLabels, selects } from '../../core/devices/labels.ts';
import type { Deployer } from '../deploy/deployer.ts';
import type { Rollout } from '../deploy/rollout.ts';
import { hasPlace, type LocationRegistry, labelFrom, type Traveller } from '../locations/location-registry.ts';
import { LocationRecovery } from './location-recovery.ts';
import { MissingAgents } from './missing.ts';
import { Moves } from './moves.ts';
import { NodeLinks } from './node-links.ts';
import { Placements } from './placements.ts';
import { TravelPolicy } from './travel-policy.ts';

const HELD_MAIL = defineTable('travel-mail', { codec: BYTES });

/** What a node sends back may be a full mailbox, and as much again that was on its way. */
const MAILBOXES_SENT_BACK = 8;
/** The bytes that a name takes in a CBOR list, beyond its characters. */
const NAME_OVERHEAD = 4;

/** The gateway's part in mobility: it takes each node's steps, and routes the mail of agents that are away. */
export class MigrationCoordinator {
  readonly policy: TravelPolicy;
  readonly placements: Placements;
  readonly moves: Moves;
  readonly recovery: LocationRecovery;
  readonly #missing: MissingAgents;
  readonly #links: NodeLinks;
  /** `older` mail has been sent back by the node that the agent is leaving. */
  readonly #mail: HeldMail;

  constructor(
    readonly node: Node,
    readonly fleet: Fleet,
    readonly deployer: Deployer,
    readonly registry: LocationRegistry,
  ) {
    const links = new NodeLinks(node, fleet, deployer.locator);
    this.#links = links;
    this.#mail = new HeldMail(node.services.journal, HELD_MAIL);
    this.policy = new TravelPolicy(node, registry, fleet, deployer);
    this.placements = new Placements(node, registry, deployer, links, this.#mail);
    this.#missing = new MissingAgents(node, fleet, registry, this.placements);
    const { policy, placements } = this;
    this.moves = new Moves(node.services, registry, policy, links, placements, (id) => this.#codeOf(toHex(id)));
    fleet.removed.on((device) => this.moves.abandon(device));
    this.recovery = new LocationRecovery(
      node,
      fleet,
      registry,
      deployer,
      links,
      policy,
      this.moves,
      placements,
      this.#missing,
    );
    deployer.begun.on((rollout) => this.#onRollout(rollout));
  }

  async restore(): Promise<void> {
    await this.#mail.restore();
    await this.recovery.restore();
    this.moves.resume();
    this.#missing.resume();
  }

  close(): void {
    this.moves.close();
    this.#missing.close();
  }

  hear(from: string, step: NodeStep): void {
    if (step.step === 'depart') this.#depart(from, step);
    else if (step.step === 'census' || (step.step === 'flushed' && step.agent === GATEWAY_MANAGER))
      this.recovery.hear(from, step);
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
    // The home node sends a separate copy for each of its agents that is away, so this one would be a duplicate.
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

  /** The nodes that would let the agent in, as many as fit one message. */
  #neighboursOf(agent: string, labels: string): string[] {
    const place = this.registry.placeOf(agent);
    const status = this.deployer.locator.statusOf(agent);
    const owner = this.policy.ownerOf(agent, status && labelFrom(status));
    const isOpen = (node: Labelled): boolean =>
      !this.policy.barrier(status?.app ?? nameOf(agent), owner, node, node.name !== nodeOf(agent));
    const wanted = labels === '' ? {} : parseLabels([labels]);
    let room = ((this.fleet.get(place)?.profile ?? PI).message * 3) / 4;
    return [{ name: GATEWAY, labels: {}, isReachable: true }, ...this.fleet.members]
      .filter((node) => node.name !== place && node.isReachable && hasAll(node.labels, wanted) && isOpen(node))
      .map(({ name }) => name)
      .filter((name) => {
        room -= name.length + NAME_OVERHEAD;
        return room >= 0;
      });
  }

  #depart(from: string, departure: Departure): void {
    const { agent, to, cause, luggage: snapshot } = departure;
    const isStray = this.registry.placeOf(agent) !== from;
    const staysThere = to !== null && !isBirth(cause);
    const traveller = this.policy.recordFor(from, departure);
    if (traveller) this.moves.depart(traveller, from, departure);
    else this.#refuseUnknown(from, departure, staysThere);
    if (!isStray || this.recovery.noteStray(from, agent, staysThere ? labelOf(snapshot) : undefined)) return;
    // The agent is on record elsewhere, so this one is a duplicate and must not run.
    if (staysThere && this.deployer.locator.statusOf(agent)) this.#links.order(from, 'stop', agent);
  }

  /** One end has been restored from a backup. The gateway cannot tell which is right, so it destroys nothing. */
  #refuseUnknown(from: string, { agent, to, cause }: Departure, staysThere: boolean): void {
    const { time, log } = this.node.services;
    const message = `the gateway has no record of ${agent} on ${from}. One of them may have been restored from a backup.`;
    const metadata = from === nodeOf(agent) ? null : { expiresAt: time.now() + DEFAULT_LIMITS.lifetime, isCopy: false };
    const entry: Entry = { from, to, cause, passport: metadata, failure: { code: 'conflict', message } };
    log.add('node', 'warn', message);
    this.#links.send(from, staysThere ? { step: 'enter', agent, entry } : { step: 'drop', agent, hasEnded: true });
  }

  #pass(traveller: Traveller, parcel: Parcel): void {
    const { address, place } = traveller;
    const isDecided = hasPlace(traveller) && !this.recovery.isAwaiting(place);
    const refusal = isDecided ? undefined : this.#mail.refusal(address, parcel, PI);
    if (isDecided) this.#links.post(place, parcel);
    else if (!refusal) this.#mail.add(address, 'newer', parcel);
    else sendBack(this.node.services.post, parcel.message, address, refusal);
  }

  /**
   * Holds mail that a node returns for a departing agent. It can overtake the `depart`, which is in another lane. Its
   * sender cannot be verified, since the gateway keeps no record of delivered mail, so it goes to that one agent only.
   */
  #takeBack(from: string, agent: string, bytes: Uint8Array): void {
    const drop = (why: string): void => this.node.notice(`dropped mail for ${agent} that ${from} sent back: ${why}`);
    const { value: parcel, problem } = attempt(() => pack({ ...unpack(bytes).message, receivers: [agent] }));
    if (problem !== undefined) drop(problem);
    else if (this.registry.placeOf(agent) === from) {
      const refusal = this.#mail.refusal(agent, parcel, PI, MAILBOXES_SENT_BACK);
      if (refusal) drop(refusal.message);
      else this.#mail.add(agent, 'older', parcel);
    } else if (!this.recovery.hold(from, 'older', parcel)) drop('the agent is not there.');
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

  /** A new rollout ends the wait for a missing agent. One that is by the agent itself only records that it has ended. */
  #onRollout({ record }: Rollout): void {
    const concerns = (address: string): boolean => {
      const home =
        nameOf(address) === record.agent && record.by !== address && this.deployer.locator.targetOf(nodeOf(address));
      return !!home && selects(record.selector, home);
    };
    this.#missing.giveUp(({ address }) => concerns(address));
    if (!record.install) this.placements.endCopies(concerns);
  }
}
