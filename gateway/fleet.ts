import { addressOf, checkName, GATEWAY, MANAGER, nodeOf } from '../runtime/acl/address.ts';
import { type Parcel, pack } from '../runtime/acl/cbor-form.ts';
import type { Message } from '../runtime/acl/message.ts';
import { toHex } from '../runtime/encoding/bytes.ts';
import { decodeStored, encodeCbor } from '../runtime/encoding/cbor.ts';
import { MidgeError, quote, suggest } from '../runtime/errors.ts';
import type { Refusal } from '../runtime/link/greetings.ts';
import { inviteIdOf } from '../runtime/link/join-token.ts';
import { returnToSender } from '../runtime/node/expiry.ts';
import type { Node } from '../runtime/node/node.ts';
import { type Confirmation, GATEWAY_MANAGER } from '../runtime/node/reports.ts';
import { Member, type MemberRecord } from './member.ts';

/** A join token, as the gateway keeps it. Spent ones stay, so that their holder can be told so. */
interface Invite {
  readonly name: string;
  readonly expiresAt: number;
  readonly isSpent: boolean;
}

const SECRET_BYTES = 16;

/** The gateway's devices: who belongs, and which queue each message goes in. */
export class Fleet {
  readonly #byName = new Map<string, Member>();
  readonly #byKey = new Map<string, Member>();
  readonly #invites = new Map<string, Invite>();
  readonly #removedKeys = new Set<string>();

  constructor(
    private readonly node: Node,
    private readonly onRemoving: (member: Member) => void,
  ) {}

  async restore(): Promise<void> {
    const { journal } = this.node.services;
    for await (const [name, bytes] of journal.scan('member/'))
      await this.#add(name, decodeStored<MemberRecord>(bytes)).restore();
    for await (const [id, bytes] of journal.scan('invite/')) this.#invites.set(id, decodeStored<Invite>(bytes));
    for await (const [key] of journal.scan('removed/')) this.#removedKeys.add(key);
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

  /** @returns the secret for a join token. It replaces any earlier token for this name. */
  invite(name: string, lifetime: number): Uint8Array {
    const { time, randomBytes } = this.node.services;
    const member = this.#byName.get(checkName(name));
    if (member?.record.key) {
      throw new MidgeError(
        'conflict',
        `${name} has already joined. To put another device in its place, add --replace.`,
      );
    }
    if (member) this.#withdrawInvites(name);
    else this.#add(name, {}).update({});
    const secret = randomBytes(SECRET_BYTES);
    this.#saveInvite(inviteIdOf(secret), { name, expiresAt: time.now() + lifetime, isSpent: false });
    return secret;
  }

  /** Who a key belongs to. With a good join secret, it belongs to the invited device from now on. */
  admit(publicKey: Uint8Array, secret: Uint8Array | undefined): Member | Refusal {
    const key = toHex(publicKey);
    const known = this.#byKey.get(key);
    if (known) return known;
    if (this.#removedKeys.has(key)) return 'removed';
    const id = secret ? inviteIdOf(secret) : '';
    const invite = this.#invites.get(id);
    if (!invite) return 'unknown';
    if (invite.isSpent) return 'spent';
    if (invite.expiresAt < this.node.services.time.now()) return 'expired';
    const member = this.find(invite.name);
    this.#saveInvite(id, { ...invite, isSpent: true });
    member.update({ key });
    this.#byKey.set(key, member);
    return member;
  }

  /** Whether the gateway has anything to say to the holder of this key or invite, if only why it is refused. */
  knowsOf(key: string, inviteId: string): boolean {
    return this.#byKey.has(key) || this.#removedKeys.has(key) || this.#invites.has(inviteId);
  }

  remove(name: string): void {
    const member = this.find(name);
    const { key } = member.record;
    this.onRemoving(member);
    this.#byName.delete(name);
    this.#withdrawInvites(name);
    member.erase();
    if (key === undefined) return;
    this.#byKey.delete(key);
    this.#removedKeys.add(key);
    this.node.services.journal.put(`removed/${key}`, encodeCbor(name));
  }

  /** @param except the node that it came from, which has seen to its own receivers */
  send(parcel: Parcel, except = GATEWAY): void {
    const { message } = parcel;
    for (const name of new Set(message.receivers.map(nodeOf))) {
      if (name === GATEWAY || name === except) continue;
      const member = this.#byName.get(name);
      if (member) member.post(parcel);
      else
        returnToSender(this.node.services, message, (node) => node === name, {
          code: 'not-found',
          message: `there is no device ${quote(name)}.`,
        });
    }
  }

  #forward(parcel: Parcel, from: Member): void {
    const { sender, receivers, performative, content } = parcel.message;
    if (performative === 'inform' && receivers[0] === GATEWAY_MANAGER && sender === addressOf(MANAGER, from.name)) {
      from.readReport(content);
      return;
    }
    this.node.deliver(parcel);
    this.send(parcel, from.name);
  }

  #confirm(message: Message, device: string): void {
    const { sender, receivers, replyWith } = message;
    const origin = nodeOf(sender);
    if (origin === GATEWAY) this.node.deliveries.handedOver(message, device);
    if (origin === GATEWAY || replyWith === undefined) return;
    for (const receiver of receivers.filter((address) => nodeOf(address) === device)) {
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
    const member = new Member(this.node, name, record, (parcel, from) => this.#forward(parcel, from));
    member.channel.outbox.onAcknowledged = (message) => this.#confirm(message, name);
    this.#byName.set(name, member);
    if (record.key) this.#byKey.set(record.key, member);
    return member;
  }

  #withdrawInvites(name: string): void {
    for (const [id, invite] of this.#invites) {
      if (invite.name === name && invite.expiresAt > 0) this.#saveInvite(id, { ...invite, expiresAt: 0 });
    }
  }

  #saveInvite(id: string, invite: Invite): void {
    this.#invites.set(id, invite);
    this.node.services.journal.put(`invite/${id}`, encodeCbor(invite));
  }
}
