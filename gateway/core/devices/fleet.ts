import { addressOf, checkName, GATEWAY, GATEWAY_MANAGER, MANAGER, nodeOf } from '../../../runtime/acl/address.ts';
import { type Parcel, pack } from '../../../runtime/acl/cbor-form.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { Emitter } from '../../../runtime/base/emitter.ts';
import { MidgeError, quote, suggest } from '../../../runtime/base/errors.ts';
import { formatDuration } from '../../../runtime/base/units.ts';
import { toHex } from '../../../runtime/encoding/bytes.ts';
import { isStep } from '../../../runtime/features/mobility/steps.ts';
import type { AgentStatus } from '../../../runtime/host/status.ts';
import type { Hello, Refusal } from '../../../runtime/link/greetings.ts';
import { admitsName } from '../../../runtime/link/join-token.ts';
import type { Labels } from '../../../runtime/node/api/caller.ts';
import type { Confirmation } from '../../../runtime/node/manager/status-report.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { MemoryTable } from '../../../runtime/store/memory-table.ts';
import { ReadAhead } from '../../../runtime/store/read-ahead.ts';
import { defineTable } from '../../../runtime/store/table.ts';
import { Invites } from './invites.ts';
import { checkCount, type Labelled, type Selector, selects } from './labels.ts';
import { MEMBERS, Member, type MemberRecord } from './member.ts';
import { watchGateway } from './trouble-alerts.ts';

export interface Invitation {
  /** Any device that has the name now is removed, and its labels pass to the new one. */
  readonly replaces?: boolean;
  readonly labels?: Labels;
  /** Makes a token for this many devices, whose names start with the one given. */
  readonly uses?: number;
}

/** The name that each removed key had. */
const REMOVED = defineTable<string>('removed', { keptTwice: true });

/** For the name in a shared token. It leaves room for the suffix that each device adds. */
const LONGEST_PREFIX = 52;

/** The gateway's devices. It gives the router an endpoint for each, which is that device's queue. */
export class Fleet {
  /** A device has connected, disconnected, written by mail, or been given other labels. */
  readonly changed = new Emitter<[member: Member]>();
  /** A device has reported the status of one of its agents, or that the agent is gone. */
  readonly reported = new Emitter<[member: Member, agent: string]>();
  /** A device has reported an agent that `placeOf` puts elsewhere. */
  readonly strayReported = new Emitter<[member: Member, agent: string, status: AgentStatus | undefined]>();
  /** A device or the gateway has gone back to older data, so orders that were sent may never be answered. */
  readonly reset = new Emitter<[member: Member]>();
  /** A device's numbering shows that the gateway's data is an older copy. */
  readonly foundStale = new Emitter<[member: Member]>();
  /** A device is about to be removed, and can still be found. */
  readonly removing = new Emitter<[member: Member]>();
  readonly removed = new Emitter<[name: string]>();
  /** A removed device has tried to connect, and is told that it was removed. */
  readonly turnedAway = new Emitter<[name: string]>();

  /** The node that an agent is on, which alone may send in its name. A feature that moves agents replaces this. */
  placeOf: (address: string) => string = nodeOf;
  /** Offered a message whose sender `placeOf` puts elsewhere. Unless it returns true, that is dropped as a forgery. */
  holdStray: (device: string, parcel: Parcel) => boolean = () => false;

  readonly invites: Invites;
  readonly #byName = new Map<string, Member>();
  readonly #byKey = new Map<string, Member>();
  readonly #removedKeys: MemoryTable<string>;

  constructor(private readonly node: Node) {
    this.invites = new Invites(node.services);
    this.#removedKeys = new MemoryTable(node.services.journal, REMOVED);
    node.router.addControlHandler((message, from) => {
      const member = isStep(message) ? undefined : this.#byName.get(from);
      member?.readReport(message.content);
      return member !== undefined;
    });
    watchGateway(node);
    node.services.time.clockSet.on((step, ofEarlierBoots) => {
      node.notice(`the clock has been put ${step > 0 ? 'forward' : 'back'} by ${formatDuration(Math.abs(step))}.`);
      for (const member of this.members) member.expiry.followStep(step, ofEarlierBoots);
    });
  }

  async restore(): Promise<void> {
    const { journal } = this.node.services;
    const reader = new ReadAhead(journal);
    for await (const [name, record] of MEMBERS.scan(journal)) await this.#add(name, record).restore(reader);
    await this.#removedKeys.restore();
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

  /** Whether a node is another platform: one that the router knows, and that is no device. */
  isPeer(name: string): boolean {
    return this.node.router.nodes.has(name) && !this.#byName.has(name);
  }

  get(name: string): Member | undefined {
    return this.#byName.get(name);
  }

  /** Like `get`, but throws an error that suggests a name. */
  find(name: string): Member {
    const member = this.#byName.get(name);
    if (member) return member;
    const hint =
      this.#byName.size === 0
        ? 'Add one with `midge enroll NAME`.'
        : suggest(name, [...this.#byName.keys()].slice(0, 1000));
    throw new MidgeError('not-found', `there is no device ${quote(name)}. ${hint}`);
  }

  /**
   * The nodes that a selector means. Throws if it names a device that does not exist.
   * @param own stands for the gateway
   */
  select<Own extends Labelled>(selector: Selector, own: Own): (Member | Own)[] {
    const named = selector.names.map((name) => (name === GATEWAY ? own : this.find(name)));
    return (named.length > 0 ? named : [...this.members]).filter((node) => selects(selector, node));
  }

  /** @returns the secret for a join token. One for a single device replaces any earlier one for it. */
  invite(name: string, lifetime: number, { replaces, labels = {}, uses }: Invitation): Uint8Array {
    const isShared = uses !== undefined;
    checkName(name);
    if (this.isPeer(name)) throw new MidgeError('conflict', `"${name}" is a peer of the bridge. Choose another name.`);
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

  /** The device that has this key. An unknown key with a valid join secret becomes that of the invited device. */
  admit(publicKey: Uint8Array, { secret, name = '' }: Partial<Hello> = {}): Member | Refusal {
    const key = toHex(publicKey);
    const known = this.#byKey.get(key);
    if (known) return known;
    const formerName = this.#removedKeys.get(key);
    if (formerName !== undefined) {
      this.turnedAway.emit(formerName);
      return 'removed';
    }
    const invite = this.invites.check(secret);
    if (typeof invite === 'string') return invite;
    if (!admitsName(invite, name)) return 'unknown';
    if (invite.isShared && (this.has(name) || this.isPeer(name))) return 'name-taken';
    const member = invite.isShared ? this.#add(name, { labels: invite.labels }) : this.find(name);
    this.invites.spend(secret as Uint8Array, invite);
    member.update({ key });
    this.#byKey.set(key, member);
    return member;
  }

  /** Whether this key or invite is on record, even as removed or spent, so that its holder is owed an answer. */
  knowsOf(key: string, inviteId: string): boolean {
    return this.#byKey.has(key) || this.#removedKeys.has(key) || this.invites.has(inviteId);
  }

  remove(name: string): void {
    const member = this.find(name);
    const { key } = member.record;
    this.removing.emit(member);
    this.#byName.delete(name);
    this.node.router.nodes.delete(name);
    this.#withdrawInvites(name);
    this.removed.emit(name);
    member.erase();
    if (key === undefined) return;
    this.#byKey.delete(key);
    this.#removedKeys.set(key, name);
  }

  /** Tells the sender's node that a device or a peer has the message. */
  confirm(message: Message, device: string): void {
    const { sender, receivers, replyWith } = message;
    const { placeOf } = this;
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
    const member = new Member(this.node, this, name, record);
    this.#byName.set(name, member);
    this.node.router.nodes.set(name, (parcel) => member.post(parcel));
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
