import { addressOf, GATEWAY, MANAGER, nameOf, nodeOf, OPERATOR } from '../../runtime/acl/address.ts';
import { type Parcel, pack } from '../../runtime/acl/cbor-form.ts';
import type { Message } from '../../runtime/acl/message.ts';
import { bounce, type Failure, isAsking, isComplaint } from '../../runtime/acl/replies.ts';
import { fromHex } from '../../runtime/encoding/bytes.ts';
import { MidgeError, quote } from '../../runtime/errors.ts';
import { returnToSender } from '../../runtime/node/expiry.ts';
import type { Node } from '../../runtime/node/node.ts';
import { isReport } from '../../runtime/reports/wire-form.ts';
import { formatSize, MiB } from '../../runtime/units.ts';
import type { Fleet } from '../fleet.ts';
import { folderOf, itemFrom, OUTBOXES, Outbox } from './outbox.ts';

/** The most that a message may take in any form, with its envelope. */
export const MAX_INCOMING = 4 * MiB;

/** The longest is well within the time that a peer waits for an answer. */
const HOLD = { step: 20, longest: 10_000 };

const denied = (message: string): Failure => ({ code: 'denied', message });

/** Where messages cross between the fleet and its peers, whatever carries them. The rules for peers are all here. */
export class Border {
  readonly #outboxes = new Map<string, Outbox>();
  /** Each peer's latest message that found a mailbox filling up. */
  readonly #crowded = new Map<string, Parcel>();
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
      const outbox = new Outbox(node, peer, giveUp, (message) => fleet.confirm(message, peer));
      this.#outboxes.set(peer, outbox);
      fleet.peers.set(peer, { post: (parcel) => this.#letOut(parcel, outbox) });
    }
  }

  /** What was waiting for a peer that the settings no longer name goes back to its sender. */
  async restore(): Promise<void> {
    const { services } = this.node;
    const byFolder = new Map([...this.#outboxes].map(([peer, outbox]) => [folderOf(peer), outbox]));
    const orphans: [string, Message][] = [];
    for await (const [key, row] of services.journal.scan(OUTBOXES)) {
      const [folder = '', number = ''] = key.split('/');
      const [outbox, item] = [byFolder.get(`${folder}/`), itemFrom(number, row)];
      outbox?.restore(item);
      if (outbox) continue;
      orphans.push([new TextDecoder().decode(fromHex(folder)), item.message]);
      services.journal.delete(OUTBOXES + key);
    }
    for (const [peer, message] of orphans) {
      const failure = { code: 'not-found', message: `${peer} is no longer a peer of the gateway.` } as const;
      returnToSender(services, message, (node) => node === peer, failure);
    }
  }

  outboxOf(peer: string): Outbox {
    return this.#outboxes.get(peer) as Outbox;
  }

  /**
   * Takes a peer's message into the journal's current commit. Throws if it is not that peer's to send; any other
   * refusal goes back as a message.
   */
  admit(peer: string, claimed: Message, screen?: (receiver: string) => Failure | undefined): void {
    const own = (address: string): string => {
      if (nodeOf(address).toLowerCase() === peer.toLowerCase()) return addressOf(nameOf(address), peer);
      throw new MidgeError(
        'denied',
        `${peer} may send as, and have replies sent to, NAME@${peer}, not ${quote(address)}.`,
      );
    };
    const message = { ...claimed, sender: own(claimed.sender) };
    if (claimed.replyTo) message.replyTo = claimed.replyTo.map(own);
    const refuse = (receiver: string, failure: Failure): void => {
      if (!isComplaint(message)) this.outboxOf(peer).post(pack(bounce(message, receiver, failure)));
    };
    const receivers = [...new Set(message.receivers)].filter((receiver) => {
      const refusal = screen?.(receiver) ?? this.#refusal(message, receiver);
      if (refusal) refuse(receiver, refusal);
      return !refusal;
    });
    if (receivers.length === 0) return;
    const parcel = pack({ ...message, receivers });
    const limit = this.node.services.profile.message;
    if (parcel.bytes.length > limit)
      throw new MidgeError('too-large', `the message is larger than the limit of ${formatSize(limit)}.`);
    this.fleet.takeIn(parcel, peer);
    if (this.node.mustWait(parcel)) this.#crowded.set(peer, parcel);
    this.outboxOf(peer).wake();
  }

  /** Lets a peer go on once what it sent is on disk, and its receiver is keeping up, so that a backlog is not refused. */
  whenTaken(peer: string, goOn: () => void): void {
    const { journal, clock } = this.node.services;
    const check = (held: number): void => {
      const parcel = this.#crowded.get(peer);
      if (parcel && held < HOLD.longest && this.node.mustWait(parcel)) {
        clock.after(HOLD.step, () => check(held + HOLD.step));
        return;
      }
      this.#crowded.delete(peer);
      goOn();
    };
    journal.afterCommit(() => check(0));
  }

  /** Logs a problem, unless it is the same as the last. */
  warn(text: string): void {
    if (text !== this.#lastWarning) this.node.notice(text);
    this.#lastWarning = text;
  }

  close(): void {
    this.#crowded.clear();
    for (const outbox of this.#outboxes.values()) outbox.close();
  }

  #letOut(parcel: Parcel, outbox: Outbox): void {
    const { sender } = parcel.message;
    // So that the answer to an operator at a device is let in, as one to the gateway's is.
    if (nameOf(sender) === OPERATOR && nodeOf(sender) !== GATEWAY)
      this.node.deliveries.sent(parcel.message, this.node.services.time.now());
    outbox.post(parcel);
  }

  /** An agent's own node goes on to apply its `accept`. Operators and managers have none. */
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
