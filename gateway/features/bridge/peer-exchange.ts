import { addressOf, GATEWAY, MANAGER, nameOf, nodeOf, OPERATOR } from '../../../runtime/acl/address.ts';
import { copyFor, type Parcel, pack } from '../../../runtime/acl/cbor-form.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { bounce, type Failure, isAsking, isComplaint } from '../../../runtime/acl/replies.ts';
import { MidgeError, quote } from '../../../runtime/base/errors.ts';
import { formatSize, MiB } from '../../../runtime/base/units.ts';
import { fromHex } from '../../../runtime/encoding/bytes.ts';
import { isReport } from '../../../runtime/features/reports/wire-form.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { returnToSender } from '../../../runtime/router/router.ts';
import { TEXT } from '../../../runtime/store/codec.ts';
import { DurableQueue, type Queued } from '../../../runtime/store/durable-queue.ts';
import type { Fleet } from '../../core/devices/fleet.ts';
import { Backpressure } from './backpressure.ts';
import { PEER_QUEUES, PeerQueue, receiversOn } from './peer-queue.ts';
import { MAIL } from './settings.ts';

/** The most that a message may take in any form, with its envelope. */
export const MAX_INCOMING = 4 * MiB;

const denied = (message: string): Failure => ({ code: 'denied', message });

/** Where messages cross between the fleet and its peers, over any transport. It holds the access rules for peers. */
export class PeerExchange {
  readonly #queues = new Map<string, PeerQueue>();
  readonly #backpressure = new Map<string, Backpressure>();
  readonly #orphans: [peer: string, Queued<Parcel>][] = [];
  #lastWarning = '';

  constructor(
    readonly node: Node,
    private readonly fleet: Fleet,
    peers: readonly string[],
    giveUp: number,
  ) {
    for (const peer of peers) {
      if (fleet.has(peer))
        throw new MidgeError('conflict', `"${peer}" names both a device and a peer. Rename the peer.`);
      this.#queues.set(peer, new PeerQueue(node, peer, giveUp, (message) => fleet.confirm(message, peer)));
      this.#backpressure.set(peer, new Backpressure(node));
      node.router.nodes.set(peer, (parcel) => this.#enqueue(parcel, peer));
    }
  }

  async restore(): Promise<void> {
    for await (const queued of new DurableQueue(this.node.services.journal, PEER_QUEUES).replay()) {
      const peer = TEXT.decode(fromHex(queued.owner));
      if (this.#queues.has(peer)) this.queueOf(peer).restore(queued);
      else this.#orphans.push([peer, queued]);
    }
  }

  /** Sends back what was waiting for peers that the settings no longer name. */
  returnOrphans(): void {
    const stored = new DurableQueue(this.node.services.journal, PEER_QUEUES);
    for (const [peer, { ticket, item }] of this.#orphans.splice(0)) {
      const failure = { code: 'not-found', message: `${peer} is no longer a peer of the gateway.` } as const;
      stored.remove(ticket);
      returnToSender(this.node.router, item.message, peer, failure);
    }
  }

  queueOf(peer: string): PeerQueue {
    return this.#queues.get(peer) as PeerQueue;
  }

  /** Throws if the peer may not send this message. It depends on no state, so a duplicate gets the same verdict. */
  validate(peer: string, claimed: Message): Parcel {
    const own = (address: string): string => {
      if (nodeOf(address).toLowerCase() === peer.toLowerCase()) return addressOf(nameOf(address), peer);
      throw new MidgeError(
        'denied',
        `${peer} may send as, and have replies sent to, NAME@${peer}, not ${quote(address)}.`,
      );
    };
    const message = { ...claimed, sender: own(claimed.sender), receivers: [...new Set(claimed.receivers)] };
    if (claimed.replyTo) message.replyTo = claimed.replyTo.map(own);
    const parcel = pack(message);
    const limit = this.node.services.profile.message;
    if (parcel.bytes.length <= limit) return parcel;
    throw new MidgeError('too-large', `the message is larger than the limit of ${formatSize(limit)}.`);
  }

  /** Runs `take`, which may `admit` one message, once the receivers of that peer's earlier ones are keeping up. */
  whenReady(peer: string, take: () => void): void {
    this.#backpressure.get(peer)?.enter(take);
  }

  /** Takes a message that passes `validate` into the current commit. Any other refusal goes back as a message. */
  admit(peer: string, claimed: Message, screen?: (receiver: string) => Failure | undefined): void {
    const whole = this.validate(peer, claimed);
    const { message } = whole;
    const queue = this.queueOf(peer);
    const receivers = message.receivers.filter((receiver) => {
      const refusal = screen?.(receiver) ?? this.#refusal(message, receiver);
      if (refusal && isComplaint(message))
        this.warn(`dropped a ${message.performative} from ${message.sender}: ${refusal.message}`);
      else if (refusal) queue.post(pack(bounce(message, receiver, refusal)));
      return !refusal;
    });
    if (receivers.length === 0) return;
    const parcel = copyFor(whole, receivers);
    this.node.router.receive(parcel, peer);
    this.#backpressure.get(peer)?.onAdmitted(parcel);
    queue.wake();
  }

  /** Logs a problem, unless it is the same as the last. */
  warn(text: string): void {
    if (text !== this.#lastWarning) this.node.notice(text);
    this.#lastWarning = text;
  }

  close(): void {
    for (const part of [...this.#queues.values(), ...this.#backpressure.values()]) part.close();
  }

  #enqueue(parcel: Parcel, peer: string): void {
    const { sender } = parcel.message;
    // Record a request from a device's operator, so that `#refusal` lets its answer in.
    if (nameOf(sender) === OPERATOR && nodeOf(sender) !== GATEWAY)
      this.node.deliveries.sent(parcel.message, this.node.services.time.now());
    const queue = this.queueOf(peer);
    // A mail server may take a mail for one recipient and refuse it for another, so each gets a separate mail.
    if (peer !== MAIL) queue.post(parcel);
    else for (const receiver of receiversOn(peer, parcel.message)) queue.post(copyFor(parcel, [receiver]));
  }

  /** An agent's own node applies its `accept` rules. Operators and managers have none, so they are guarded here. */
  #refusal(message: Message, receiver: string): Failure | undefined {
    const { sender, inReplyTo = '' } = message;
    const [name, node] = [nameOf(receiver), nodeOf(receiver)];
    if (node !== GATEWAY && !this.fleet.has(node))
      return { code: 'not-found', message: `${receiver} is not in this fleet, which passes nothing on.` };
    if (isReport(message)) return denied("only the fleet's own agents can file reports.");
    const isAnswer = (): boolean => !isAsking(message) && !!this.node.deliveries.statusOf(inReplyTo, receiver, sender);
    if (name === MANAGER || (name === OPERATOR && !isAnswer()))
      return denied(`${receiver} does not accept messages from ${sender}.`);
    return undefined;
  }
}
