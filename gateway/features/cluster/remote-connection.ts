import { Alarm, type Clock } from '../../../runtime/base/clock.ts';
import { encodeCbor } from '../../../runtime/encoding/cbor.ts';
import type { Counts } from '../../../runtime/link/channel.ts';
import type { Hello } from '../../../runtime/link/greetings.ts';
import type { Receipt } from '../../../runtime/link/intake.ts';
import { LANES } from '../../../runtime/link/outbox.ts';
import { Packer } from '../../../runtime/link/packer.ts';
import { PATIENCE } from '../../../runtime/link/session.ts';
import type { Member } from '../../core/devices/member.ts';
import type { Ending, Presence } from '../../core/sessions/connection.ts';
import type { BranchContact } from './branch-contact.ts';
import { type CallNote, helloIn, type Traffic } from './relay.ts';

/** A session that a branch holds, as the lead knows it. It passes the device's outbox on, a window at a time. */
export class RemoteConnection implements Presence {
  readonly link: string;
  lossRate: number | undefined;
  lastHeardAt: number;
  readonly #call: number;
  readonly #hello: Hello;
  /** None for a session that was found at a roll call: the lead cannot know what that has been told of the outbox. */
  #packer: Packer | undefined;
  readonly #renewal: Alarm;

  constructor(
    private readonly branch: BranchContact,
    readonly member: Member,
    { call, hello, link }: CallNote,
    private readonly clock: Clock,
  ) {
    this.#call = call;
    this.#hello = helloIn(hello);
    this.link = link;
    this.lastHeardAt = clock.monotonic();
    this.#renewal = new Alarm(clock, () => this.end('lost'));
  }

  get gateway(): string | undefined {
    return this.branch.url;
  }

  /** Lets the branch begin the session. */
  grant(): void {
    const { name, channel } = this.member;
    this.#packer = new Packer(channel.outbox);
    this.#connect();
    const grant = { name, largestMessage: channel.events.largestMessage(), taken: this.#taken, firsts: this.#firsts };
    this.branch.tell({ kind: 'grant', call: this.#call, ...grant });
    this.#feed();
  }

  /** Goes on with a session that has begun already, until there is something to send it. */
  adopt(silentFor: number): void {
    this.lastHeardAt -= silentFor;
    this.#connect();
    this.#feed();
  }

  acknowledge(lane: number, next: number): void {
    if (this.#packer?.acknowledge(lane, { number: next, offset: 0 })) this.#feed();
  }

  addTraffic({ counts, silentFor, lossRate }: Traffic): void {
    for (const [name, count] of Object.entries(counts)) this.member.channel.counts[name as keyof Counts] += count;
    this.lastHeardAt = this.clock.monotonic() - silentFor;
    this.lossRate = lossRate ?? undefined;
  }

  onWithdrawn(): void {
    this.#packer?.rewind();
    this.#feed();
  }

  onMail(): void {
    this.branch.tell({ kind: 'taken', call: this.#call, taken: this.#taken });
    this.#feed();
  }

  end(cause: Ending): void {
    if (!this.branch.calls.delete(this.#call)) return;
    this.#renewal.clear();
    this.member.channel.outbox.listeners.delete(this.#feed);
    this.branch.tell({ kind: 'end', call: this.#call, cause });
    this.member.disconnect(this, cause);
  }

  get #taken(): Receipt[] {
    return this.member.channel.intake.progressIn(this.#hello.numbering);
  }

  get #firsts(): number[] {
    return LANES.map((lane) => this.member.channel.outbox.first(lane));
  }

  #connect(): void {
    this.branch.calls.set(this.#call, this);
    this.member.channel.outbox.listeners.add(this.#feed);
    this.member.connect(this, this.#hello);
  }

  readonly #feed = (): void => {
    const [packer, call] = [this.#packer, this.#call];
    if (packer?.hasMore) {
      const records: unknown[][] = [];
      while (packer.hasMore) packer.fill(records, Number.POSITIVE_INFINITY);
      this.branch.tell({ kind: 'cargo', call, firsts: this.#firsts, records: encodeCbor(records) });
    } else if (!packer && this.member.channel.outbox.count > 0 && !this.#renewal.isSet) {
      this.branch.tell({ kind: 'nudge', call });
      this.#renewal.set(PATIENCE);
    }
  };
}
