import { addressOf, checkName, GATEWAY, GATEWAY_MANAGER, MANAGER, nodeOf } from '../../../runtime/acl/address.ts';
import { type Parcel, pack } from '../../../runtime/acl/cbor-form.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { MidgeError, quote, suggest } from '../../../runtime/base/errors.ts';
import { formatDuration } from '../../../runtime/base/units.ts';
import { toHex } from '../../../runtime/encoding/bytes.ts';
import { decodeStored, encodeCbor } from '../../../runtime/encoding/cbor.ts';
import type { Value } from '../../../runtime/encoding/value.ts';
import { isStep } from '../../../runtime/features/mobility/steps.ts';
import type { Hello, Refusal } from '../../../runtime/link/greetings.ts';
import { admitsName } from '../../../runtime/link/join-token.ts';
import type { Labels } from '../../../runtime/node/caller.ts';
import { returnToSender } from '../../../runtime/node/expiry.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Confirmation } from '../../../runtime/node/status-report.ts';
import { ReadAhead } from '../../../runtime/store/read-ahead.ts';
import { Invites } from './invites.ts';
import { checkCount } from './labels.ts';
import { Member, type MemberEvents, type MemberRecord } from './member.ts';
import { watchGateway } from './trouble-alerts.ts';

export interface FleetEvents extends Omit<MemberEvents, 'forward'> {
  onRemoving(member: Member): void;
  onRemoved(name: string): void;
  /** A device that has been removed has called. */
  onTurnedAway(name: string): void;
  onStep(from: string, content: Value | undefined): void;
  /** Sees to the receivers that are away from home. @returns the message for the others, if there are any */
  divert(parcel: Parcel, from: string): Parcel | undefined;
}

export interface Invitation {
  /** Any device that has the name now is removed, and its labels pass to the new one. */
  readonly replaces?: boolean;
  readonly labels?: Labels;
  /** Makes a token for this many devices, whose names start with the one given. */
  readonly uses?: number;
}

/** Leaves room for what a device adds to it. */
const LONGEST_PREFIX = 52;

/** The gateway's devices: who belongs, and which queue each message goes in. */
export class Fleet {
  readonly invites: Invites;
  /** Other platforms, whose names no device may take. */
  readonly peers = new Map<string, Pick<Member, 'post'>>();
  readonly #byName = new Map<string, Member>();
  readonly #byKey = new Map<string, Member>();
  /** With the name that each had. */
  readonly #removedKeys = new Map<string, string>();
  readonly #memberEvents: MemberEvents;

  constructor(
    private readonly node: Node,
    private readonly events: FleetEvents,
  ) {
    this.invites = new Invites(node.services);
    this.#memberEvents = { ...events, forward: (parcel, from) => this.#forward(parcel, from) };
    watchGateway(node);
    node.services.time.onStep((step, ofEarlierBoots) => {
      node.notice(`the clock has been put ${step > 0 ? 'forward' : 'back'} by ${formatDuration(Math.abs(step))}.`);
      for (const member of this.members) member.followStep(step, ofEarlierBoots);
    });
  }

  async restore(): Promise<void> {
    const { journal } = this.node.services;
    const reader = new ReadAhead(journal);
    for await (const [name, bytes] of journal.scan('member/'))
      await this.#add(name, decodeStored<MemberRecord>(bytes)).restore(reader);
    for await (const [key, name] of journal.scan('removed/')) this.#removedKeys.set(key, decodeStored<string>(name));
    await this.invites.restore();
  }

  get size(): number {
    return this.#byName.size;
  }

  get members(): Iterable<Member> {
    return this.#byName.values();
  }

  has(name: string): boolean {
    return this.#byName.has(name);
  }

  find(name: string): Member {
    const member = this.#byName.get(name);
    if (member) return member;
    const hint =
      this.#byName.size === 0
        ? 'Add one with `midge enroll NAME`.'
        : suggest(name, [...this.#byName.keys()].slice(0, 1000));
    throw new MidgeError('not-found', `there is no device ${quote(name)}. ${hint}`);
  }

  /** @returns the secret for a join token. One for a single device replaces any earlier one for it. */
  invite(name: string, lifetime: number, { replaces, labels = {}, uses }: Invitation): Uint8Array {
    const isShared = uses !== undefined;
    checkName(name);
    if (this.peers.has(name))
      throw new MidgeError('conflict', `"${name}" is a peer of the bridge. Choose another name.`);
    if (isShared && (replaces || name.length > LONGEST_PREFIX)) {
      throw new MidgeError(
        'bad-input',
        `a token for many devices replaces none, and its name has up to ${LONGEST_PREFIX} characters.`,
      );
    }
    if (!isShared) this.#reserve(name, labels, replaces ?? false);
    const expiresAt = this.node.services.time.now() + lifetime;
    return this.invites.issue({ name, isShared, labels, expiresAt, usesLeft: uses ?? 1 });
  }

  /** @param key in hex */
  withKey(key: string): Member | undefined {
    return this.#byKey.get(key);
  }

  /** Who a key belongs to. With a good join secret, it belongs to the invited device from now on. */
  admit(publicKey: Uint8Array, { secret, name = '' }: Partial<Hello> = {}): Member | Refusal {
    const key = toHex(publicKey);
    const known = this.#byKey.get(key);
    if (known) return known;
    const formerName = this.#removedKeys.get(key);
    if (formerName !== undefined) {
      this.events.onTurnedAway(formerName);
      return 'removed';
    }
    const invite = this.invites.check(secret);
    if (typeof invite === 'string') return invite;
    if (!admitsName(invite, name)) return 'unknown';
    if (invite.isShared && (this.has(name) || this.peers.has(name))) return 'name-taken';
    const member = invite.isShared ? this.#add(name, { labels: invite.labels }) : this.find(name);
    this.invites.spend(secret as Uint8Array, invite);
    member.update({ key });
    this.#byKey.set(key, member);
    return member;
  }

  /** Whether the gateway has anything to say to the holder of this key or invite, if only why it is refused. */
  knowsOf(key: string, inviteId: string): boolean {
    return this.#byKey.has(key) || this.#removedKeys.has(key) || this.invites.has(inviteId);
  }

  remove(name: string): void {
    const member = this.find(name);
    const { key } = member.record;
    this.events.onRemoving(member);
    this.#byName.delete(name);
    this.#withdrawInvites(name);
    this.events.onRemoved(name);
    member.erase();
    if (key === undefined) return;
    this.#byKey.delete(key);
    this.#removedKeys.set(key, name);
    this.node.services.journal.put(`removed/${key}`, encodeCbor(name));
  }

  /** Takes a message from the gateway's own node. */
  send(whole: Parcel): void {
    const parcel = this.events.divert(whole, GATEWAY);
    if (parcel) this.#route(parcel, GATEWAY);
  }

  /** @param except the node that it came from, which has seen to its own receivers */
  #route(parcel: Parcel, except: string | undefined): void {
    const { message } = parcel;
    for (const name of new Set(message.receivers.map(nodeOf))) {
      if (name === GATEWAY || name === except) continue;
      const member = this.#byName.get(name) ?? this.peers.get(name);
      if (member) member.post(parcel);
      else
        returnToSender(this.node.services, message, (node) => node === name, {
          code: 'not-found',
          message: `there is no device ${quote(name)}.`,
        });
    }
  }

  #forward(parcel: Parcel, from: Member): void {
    const { sender, receivers, inReplyTo, content } = parcel.message;
    if (inReplyTo === undefined && receivers[0] === GATEWAY_MANAGER && sender === addressOf(MANAGER, from.name)) {
      if (isStep(parcel.message)) this.events.onStep(from.name, content);
      else from.readReport(content);
      return;
    }
    this.takeIn(parcel, from.name);
  }

  /** Gets a message from outside the gateway to each of its receivers, wherever that is. */
  takeIn(parcel: Parcel, from: string): void {
    const rest = this.events.divert(parcel, from);
    if (!rest) return;
    this.node.deliver(rest);
    // A message for one of its own agents alone was sent on while that agent was away.
    this.#route(rest, parcel.message.receivers.length === 1 ? undefined : from);
  }

  /** A device or a peer has the message. */
  confirm(message: Message, device: string): void {
    const { sender, receivers, replyWith } = message;
    const { placeOf } = this.events;
    const origin = placeOf(sender);
    if (origin === GATEWAY) this.node.deliveries.handedOver(message, device, placeOf);
    if (origin === GATEWAY || replyWith === undefined) return;
    for (const receiver of receivers.filter((address) => placeOf(address) === device)) {
      const content: Confirmation = [replyWith, sender, receiver];
      const confirmation = pack({
        performative: 'confirm',
        sender: GATEWAY_MANAGER,
        receivers: [addressOf(MANAGER, origin)],
        content,
      });
      const member = this.#byName.get(origin);
      if (member && !member.refusal(confirmation)) member.post(confirmation);
    }
  }

  #add(name: string, record: MemberRecord): Member {
    const member = new Member(this.node, name, record, this.#memberEvents);
    member.channel.outbox.onAcknowledged = (message) => this.confirm(message, name);
    this.#byName.set(name, member);
    if (record.key) this.#byKey.set(record.key, member);
    return member;
  }

  #reserve(name: string, labels: Labels, replaces: boolean): void {
    const old = this.#byName.get(name);
    if (old?.record.key && !replaces) {
      throw new MidgeError(
        'conflict',
        `${name} has already joined. To put another device in its place, add --replace.`,
      );
    }
    const all = checkCount({ ...old?.labels, ...labels });
    if (old && replaces) this.remove(name);
    this.#withdrawInvites(name);
    (this.#byName.get(name) ?? this.#add(name, {})).relabel(all);
  }

  #withdrawInvites(name: string): void {
    this.invites.withdraw(name, ({ isShared }) => !isShared);
  }
}
