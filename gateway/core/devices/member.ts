import type { Parcel } from '../../../runtime/acl/cbor-form.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { quotaFor } from '../../../runtime/acl/quota.ts';
import type { Failure } from '../../../runtime/acl/replies.ts';
import { quote } from '../../../runtime/base/errors.ts';
import { DEVICE_PROFILES, linkLimitOf, PI, type Profile } from '../../../runtime/base/profiles.ts';
import { formatSize } from '../../../runtime/base/units.ts';
import { isObject, type Value } from '../../../runtime/encoding/value.ts';
import type { AgentStatus } from '../../../runtime/host/status.ts';
import { type Break, Channel, type ChannelEvents } from '../../../runtime/link/channel.ts';
import type { Hello } from '../../../runtime/link/greetings.ts';
import type { Correspondence } from '../../../runtime/link/mail/correspondence.ts';
import type { TroubleTexts } from '../../../runtime/link/records.ts';
import type { Labels } from '../../../runtime/node/api/caller.ts';
import { Expiry } from '../../../runtime/node/delivery/expiry.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { returnToSender } from '../../../runtime/router/router.ts';
import { RECORD } from '../../../runtime/store/codec.ts';
import type { Reader } from '../../../runtime/store/reader.ts';
import { defineTable, subkey } from '../../../runtime/store/table.ts';
import type { Ending, Presence } from '../sessions/connection.ts';
import { Tickets } from '../sessions/tickets.ts';
import { DeviceHealth } from './device-health.ts';
import type { Fleet } from './fleet.ts';
import { takeReport } from './status-reports.ts';

/** What is stored about a device. Until it has joined, there is only its name. */
export interface MemberRecord {
  /** Its X25519 key, in hex. */
  readonly key?: string;
  readonly labels?: Labels;
  readonly profile?: string;
  readonly release?: string;
  /** Its mail address, if it has written. */
  readonly mail?: string;
  readonly lastContact?: number;
  /** Set during a session, when `lastContact` is saved only now and then. A crash leaves it set. */
  readonly isInSession?: boolean;
  /** The last contact before the latest silence that raised an alert. */
  readonly reportedSilence?: number;
  /** Something that an operator should look into. */
  readonly problem?: string;
  /** The latest time that either end went back to older data, or its store was repaired. */
  readonly lastRestore?: { readonly text: string; readonly at: number };
  /** What it last said was wrong with it. */
  readonly troubles?: TroubleTexts;
  /** When a second device with its key was last noticed. */
  readonly copySeenAt?: number;
  /** Its numbering has gone back, with no repair to explain it. */
  readonly hasGoneBack?: boolean;
}

export const MEMBERS = defineTable<MemberRecord>('member', { codec: RECORD, keptTwice: true });
/** The status that each device last reported of each of its agents. */
const AGENTS = defineTable<AgentStatus>('member-agent', { keptTwice: true });

const SAVE_CONTACT_EVERY = 60_000;
const NO_LABELS: Labels = {};

/** A device, as its gateway knows it. It takes its channel's events itself, since closures would cost each device memory. */
export class Member implements ChannelEvents {
  readonly channel: Channel;
  readonly agents = new Map<string, AgentStatus>();
  presence: Presence | undefined;
  correspondence: Correspondence | undefined;
  readonly tickets = new Tickets();
  readonly health: DeviceHealth;
  readonly expiry: Expiry;

  constructor(
    private readonly node: Node,
    readonly fleet: Fleet,
    readonly name: string,
    public record: MemberRecord,
  ) {
    this.health = new DeviceHealth(node, this);
    this.channel = new Channel(node.services.journal, name, name, node.run, this);
    this.channel.outbox.acknowledged.on((message) => fleet.confirm(message, name));
    this.expiry = new Expiry(node.services, this.channel.outbox, (other) => other === name);
  }

  get knownProfile(): Profile | undefined {
    return Object.values(DEVICE_PROFILES).find(({ name }) => name === this.record.profile);
  }

  get profile(): Profile {
    return this.knownProfile ?? PI;
  }

  get labels(): Labels {
    return this.record.labels ?? NO_LABELS;
  }

  /** The id of its latest boot, once it has connected. */
  get run(): number | undefined {
    return this.health.boots.at(-1);
  }

  get isReachable(): boolean {
    return this.presence !== undefined || this.correspondence !== undefined;
  }

  async restore(reader: Reader): Promise<void> {
    await this.channel.restore(reader);
    for await (const [name, status] of AGENTS.under(this.name).scan(reader)) this.agents.set(name, status);
  }

  receive(parcel: Parcel): void {
    const { node, fleet, name } = this;
    const { sender } = parcel.message;
    this.#saveContact();
    if (fleet.placeOf(sender) === name) node.router.receive(parcel, name);
    else if (!fleet.holdStray(name, parcel)) {
      this.channel.counts.dropped++;
      node.notice(`dropped a message from ${name} that claimed to be from ${quote(sender)}.`);
    }
  }

  hasRoom(): boolean {
    return true;
  }

  mustWait(parcel: Parcel): boolean {
    return this.node.mustWait(parcel);
  }

  largestMessage(): number {
    return linkLimitOf(this.profile);
  }

  notice(text: string): void {
    this.node.notice(text);
  }

  onTroubles(troubles: TroubleTexts): void {
    this.health.hearTroubles(troubles);
  }

  onBreak(found: Break): void {
    this.health.noteBreak(found);
  }

  update(changes: MemberRecord): void {
    this.record = { ...this.record, ...changes };
    MEMBERS.putLazy(this.node.services.journal, this.name, this.record);
  }

  /** Queues a message for the device, or tells its sender why not. */
  post(parcel: Parcel): void {
    const refusal = this.refusal(parcel);
    if (refusal) {
      this.returnToSender(parcel.message, refusal);
      return;
    }
    if (!this.presence && this.record.mail === undefined) this.channel.outbox.hold();
    this.expiry.add(parcel);
  }

  refusal({ message, bytes }: Parcel): Failure | undefined {
    const { outbox } = this.channel;
    const { storage, outbox: share } = this.profile;
    if (bytes.length > this.largestMessage()) return this.#tooLarge();
    if (outbox.bytes < quotaFor(message, storage / 4) && outbox.bytesFrom(message.sender) < quotaFor(message, share))
      return undefined;
    return {
      code: 'quota',
      message: `too much is waiting for ${this.name} at the gateway. Try again once it has caught up.`,
    };
  }

  returnToSender(message: Message, failure: Failure): void {
    returnToSender(this.node.router, message, this.name, failure);
  }

  /** Takes an authenticated hello, from a session or by mail. */
  greet({ profile, release, troubles = {}, isRepaired = false }: Hello): void {
    const hasProfileChanged = profile !== this.record.profile;
    this.update({ profile, release, lastContact: this.node.services.time.now(), isInSession: !!this.presence });
    // A session reports these itself, and is more recent than any mail.
    if (!this.presence) {
      this.health.hearTroubles(troubles);
      this.channel.isRepaired = isRepaired;
    }
    this.channel.outbox.release();
    this.fleet.changed.emit(this);
    if (!hasProfileChanged) return;
    const tooLarge = this.channel.outbox.withdraw(({ bytes }) => bytes.length > this.largestMessage());
    for (const message of tooLarge) this.returnToSender(message, this.#tooLarge());
  }

  /** The device has a new session, in place of any other. */
  connect(presence: Presence, hello: Hello): void {
    const former = this.presence;
    this.presence = presence;
    former?.end('replaced');
    this.greet(hello);
    this.health.noteBoot(hello.run);
    if (former?.link !== presence.link) this.node.notice(`${this.name} is connected over ${presence.link}.`, 'info');
  }

  /** A session has ended. One that has been replaced is ignored. */
  disconnect(presence: Presence, cause: Ending): void {
    if (presence !== this.presence || cause === 'replaced') return;
    this.update({ lastContact: this.lastContact, isInSession: false });
    this.presence = undefined;
    if (cause === 'closing') return;
    this.fleet.changed.emit(this);
    this.node.notice(`${this.name} is offline.`, 'info');
    this.correspondence?.wake();
  }

  relabel(labels: Labels): void {
    this.update({ labels });
    this.fleet.changed.emit(this);
  }

  withdraw(isUnwanted: (message: Message) => boolean): Message[] {
    const withdrawn = this.channel.outbox.withdraw(({ message }) => isUnwanted(message));
    if (withdrawn.length > 0) this.presence?.onWithdrawn?.();
    return withdrawn;
  }

  /** Takes in a `StatusReport`. */
  readReport(report: Value | undefined): void {
    if (isObject(report)) takeReport(this, report);
  }

  /** False after a crash in mid-session: the last contact then came at some time after `lastContact`. */
  get isLastContactKnown(): boolean {
    return this.presence !== undefined || !this.record.isInSession;
  }

  get lastContact(): number | undefined {
    const { time, clock } = this.node.services;
    return this.presence
      ? Math.round(time.now() - (clock.monotonic() - this.presence.lastHeardAt))
      : this.record.lastContact;
  }

  close(): void {
    this.expiry.close();
    this.correspondence?.abandon();
    this.correspondence = undefined;
  }

  /** Forgets the device. Whoever was waiting on it is told. */
  erase(): void {
    const { journal } = this.node.services;
    const { presence } = this;
    this.presence = undefined;
    // The device connects again, and is then told that it was removed.
    presence?.end('lost');
    this.close();
    this.channel.intake.erase();
    this.channel.assemblies.clear();
    for (const name of this.agents.keys()) AGENTS.delete(journal, subkey(this.name, name));
    MEMBERS.delete(journal, this.name);
    const failure = {
      code: 'not-found',
      message: `${this.name} was removed before it confirmed that it had the message.`,
    } as const;
    for (const message of this.channel.outbox.erase()) this.returnToSender(message, failure);
  }

  noteAgent(name: string, status: AgentStatus | undefined): void {
    const { journal } = this.node.services;
    const key = subkey(this.name, name);
    if (status) {
      this.agents.set(name, status);
      AGENTS.put(journal, key, status);
    } else if (this.agents.delete(name)) AGENTS.delete(journal, key);
  }

  /** Saves the time of contact in a commit that happens anyway, so that a crash loses at most a minute of it. */
  #saveContact(): void {
    const now = this.node.services.time.now();
    const isDue = Math.abs(now - (this.record.lastContact ?? 0)) > SAVE_CONTACT_EVERY;
    if (isDue && this.presence) this.update({ lastContact: now });
  }

  #tooLarge(): Failure {
    const { name, bundle, message } = this.profile;
    const limits = `bundles of up to ${formatSize(bundle)} and messages of up to ${formatSize(message)}`;
    return { code: 'too-large', message: `${this.name} is a ${name}, which takes ${limits}.` };
  }
}
