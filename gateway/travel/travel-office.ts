import * as v from 'valibot';
import { GATEWAY, GATEWAY_MANAGER, nameOf, nodeOf } from '../../runtime/acl/address.ts';
import { type Parcel, pack, unpack } from '../../runtime/acl/cbor-form.ts';
import type { Message } from '../../runtime/acl/message.ts';
import { failureReply, replyTo } from '../../runtime/acl/replies.ts';
import { packBundle } from '../../runtime/bundle/transfer.ts';
import { toHex } from '../../runtime/encoding/bytes.ts';
import type { Value } from '../../runtime/encoding/value.ts';
import { MidgeError, messageOf } from '../../runtime/errors.ts';
import { sendBack } from '../../runtime/host/post.ts';
import { Bell } from '../../runtime/node/bell.ts';
import { OWNER } from '../../runtime/node/caller.ts';
import type { Node } from '../../runtime/node/node.ts';
import { PI } from '../../runtime/profiles.ts';
import { HeldMail } from '../../runtime/travel/held-mail.ts';
import { copyFor, isBirth, NodeStep, TRAVEL } from '../../runtime/travel/steps.ts';
import type { Deployer } from '../deploying/deployer.ts';
import { rolloutIdIn } from '../deploying/tags.ts';
import type { Fleet } from '../fleet.ts';
import { hasAll, parseLabels } from '../labels.ts';
import { Journeys, type Owner } from './journeys.ts';
import { Moves } from './moves.ts';
import { Ports } from './ports.ts';
import type { LogEntry, Register, Traveller } from './register.ts';

/** What a node sends back may be a full mailbox, and as much again that was on its way. */
const MAILBOXES_SENT_BACK = 8;
/** What a name costs in a list, beyond its characters, with room to spare for the rest of the message. */
const NAME_OVERHEAD = 4;

/** The gateway's part in travel: it decides moves, and knows where mail for each agent goes. */
export class TravelOffice {
  readonly register: Register;
  readonly journeys: Journeys;
  readonly moves: Moves;
  /** Rings when an agent has come to rest, or ended. */
  readonly news: Bell;
  /** Agents that an operator is waiting to give an order about. */
  readonly pursued = new Set<{ readonly address: string }>();
  readonly #ports: Ports;
  /** `older` mail has been sent back by the node that the agent is leaving. */
  readonly #mail: HeldMail;

  constructor(
    private readonly node: Node,
    private readonly fleet: Fleet,
    private readonly deployer: Deployer,
    register: Register,
    private readonly onChange: (address: string) => void,
  ) {
    const { services } = node;
    this.register = register;
    this.news = new Bell(services.clock);
    this.#ports = new Ports(node, fleet, (name) => deployer.targetOf(name));
    this.#mail = new HeldMail(services.journal, 'travel-mail/');
    this.journeys = new Journeys(node, register, this.#ports, (tag) => this.#ownerOf(tag));
    this.moves = new Moves(services, register, this.journeys, this.#ports, this.#mail, {
      codeOf: (id) => this.#codeOf(toHex(id)),
      isOrderOwed: ({ address }) =>
        [...this.pursued].some((one) => one.address === address) || deployer.converger.owesOrderTo(address),
      onSettled: (traveller, cause) => this.#onSettled(traveller, cause),
    });
  }

  async restore(): Promise<void> {
    await this.#mail.restore();
    this.moves.resume();
  }

  /** Takes a step from a device. */
  read(from: string, content: Value | undefined): void {
    const step = v.safeParse(NodeStep, content, { abortEarly: true });
    if (step.success) this.hear(from, step.output);
    else this.node.notice(`dropped a message about a move from ${from}, which cannot be read.`);
  }

  hear(from: string, step: NodeStep): void {
    if (step.step === 'depart') this.moves.depart(from, step);
    else if (step.step === 'mail') this.#takeBack(from, step.agent, step.parcel);
    else if (step.step !== 'disposed') this.moves.hear(from, step);
    else if (nodeOf(step.agent) === from && !this.register.away.has(step.agent))
      this.deployer.retire(step.agent, step.tag);
  }

  /**
   * Gives each receiver that is away a copy of its own, now or once its move is decided.
   * @returns the message for the other receivers, if there are any
   */
  forward(parcel: Parcel, from: string): Parcel | undefined {
    const { away } = this.register;
    const { receivers } = parcel.message;
    // A node sees to its own agents, but for those that are away, each of which it names alone.
    const isOurs = (address: string): boolean =>
      away.has(address) && (receivers.length === 1 || nodeOf(address) !== from);
    if (away.size === 0 || !receivers.some((address) => away.has(address))) return parcel;
    for (const address of new Set(receivers.filter(isOurs)))
      this.#pass(away.get(address) as Traveller, copyFor(parcel, [address]));
    const rest = receivers.filter((address) => !away.has(address));
    return rest.some((address) => nodeOf(address) !== from) ? copyFor(parcel, rest) : undefined;
  }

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

  #neighboursOf(agent: string, labels: string): string[] {
    const place = this.register.placeOf(agent);
    const tag = this.deployer.targetOf(place)?.agents.get(nameOf(agent))?.tag ?? '';
    const scope = (this.register.away.get(agent)?.journey ?? this.#ownerOf(tag)).labels;
    const wanted = labels === '' ? {} : parseLabels([labels]);
    let room = ((this.#ports.member(place)?.profile ?? PI).message * 3) / 4;
    return [{ name: GATEWAY, labels: {}, isReachable: true }, ...this.fleet.members]
      .filter(
        (node) => node.name !== place && node.isReachable && hasAll(node.labels, scope) && hasAll(node.labels, wanted),
      )
      .map(({ name }) => name)
      .filter((name) => {
        room -= name.length + NAME_OVERHEAD;
        return room >= 0;
      });
  }

  #pass({ address, place, move }: Traveller, parcel: Parcel): void {
    const isDecided = !move || move.stage === 'landing';
    const refusal = isDecided ? undefined : this.#mail.refusal(address, parcel, PI);
    if (isDecided) this.#ports.post(place, parcel);
    else if (!refusal) this.#mail.add(address, 'newer', parcel);
    else sendBack(this.node.services.post, parcel.message, address, refusal);
  }

  /** It can overtake its `depart`, which is in another lane. It reaches that one agent, whatever it says. */
  #takeBack(from: string, agent: string, bytes: Uint8Array): void {
    try {
      if (this.register.placeOf(agent) !== from) throw new MidgeError('denied', 'the agent is not there.');
      const parcel = pack({ ...unpack(bytes).message, receivers: [agent] });
      const refusal = this.#mail.refusal(agent, parcel, PI, MAILBOXES_SENT_BACK);
      if (refusal) throw new MidgeError('quota', refusal.message);
      this.#mail.add(agent, 'older', parcel);
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      this.node.notice(`dropped mail for ${agent} that ${from} sent back: ${messageOf(error)}`);
    }
  }

  #codeOf(id: string): Promise<Uint8Array> | undefined {
    const { library } = this.deployer;
    if (library.has(id))
      return library.get(id).then(async (bundle) => (await library.transferOf(bundle, undefined)).bytes);
    const { host } = this.node;
    return host.porter.apps.has(id) ? host.findBundle(id).then((bytes) => packBundle(bytes as Uint8Array)) : undefined;
  }

  #ownerOf(tag: string): Owner {
    const record = this.deployer.rollouts.get(rolloutIdIn(tag))?.record;
    return { owner: record?.by ?? OWNER.name, labels: record?.scope ?? {} };
  }

  /** One that was lost with its node is installed afresh. One that ended in any other way stays gone. */
  #onSettled({ address, ended, label }: Traveller, cause: LogEntry['cause']): void {
    if (ended && cause !== 'loss' && !isBirth(cause)) this.deployer.retire(address, label?.tag ?? '');
    this.deployer.converger.follow(address, cause === 'loss');
    this.onChange(address);
    this.node.services.journal.afterCommit(() => this.news.ring());
  }
}
