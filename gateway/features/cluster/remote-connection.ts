import { Alarm, type Cancel, type Clock } from '../../../runtime/base/clock.ts';
import { encodeCbor } from '../../../runtime/encoding/cbor.ts';
import type { Counts } from '../../../runtime/link/channel.ts';
import type { Hello } from '../../../runtime/link/greetings.ts';
import type { Receipt } from '../../../runtime/link/intake.ts';
import { LANES } from '../../../runtime/link/outbox.ts';
import { Packer } from '../../../runtime/link/packer.ts';
import { PATIENCE } from '../../../runtime/link/session.ts';
import type { Member } from '../../core/devices/member.ts';
import type { Ending, Presence } from '../../core/sessions/connection.ts';
import { helloIn, type SessionInfo, type Traffic } from './relay.ts';
import type { RemoteBranch } from './remote-branch.ts';

/** The lead's view of a session that a branch holds. It feeds the branch the head of the device's outbox. */
export class RemoteConnection implements Presence {
  readonly link: string;
  lossRate: number | undefined;
  lastHeardAt: number;
  readonly #number: number;
  readonly #hello: Hello;
  /** Undefined for an adopted session: this lead cannot know how much of the outbox an earlier one sent it. */
  #packer: Packer | undefined;
  #unsubscribe: Cancel | undefined;
  readonly #renewal: Alarm;

  constructor(
    private readonly branch: RemoteBranch,
    readonly member: Member,
    { call, hello, link }: SessionInfo,
    private readonly clock: Clock,
  ) {
    this.#number = call;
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
    const { member } = this;
    this.#packer = new Packer(member.channel.outbox);
    this.#connect();
    const device = { name: member.name, largestMessage: member.largestMessage() };
    this.branch.send({ kind: 'grant', call: this.#number, ...device, taken: this.#taken, firsts: this.#firsts });
    this.#feed();
  }

  /** Keeps a session that an earlier lead granted. The device must reconnect once there is something to send it. */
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
    this.branch.send({ kind: 'taken', call: this.#number, taken: this.#taken });
    this.#feed();
  }

  end(cause: Ending): void {
    if (!this.branch.connections.delete(this.#number)) return;
    this.#renewal.clear();
    this.#unsubscribe?.();
    this.branch.send({ kind: 'end', call: this.#number, cause });
    this.member.disconnect(this, cause);
  }

  get #taken(): Receipt[] {
    return this.member.channel.intake.progressIn(this.#hello.numbering);
  }

  get #firsts(): number[] {
    return LANES.map((lane) => this.member.channel.outbox.first(lane));
  }

  #connect(): void {
    this.branch.connections.set(this.#number, this);
    this.#unsubscribe = this.member.channel.outbox.ready.on(this.#feed);
    this.member.connect(this, this.#hello);
  }

  readonly #feed = (): void => {
    const [packer, call] = [this.#packer, this.#number];
    if (packer?.hasMore) {
      const records: unknown[][] = [];
      while (packer.hasMore) packer.fill(records, Number.POSITIVE_INFINITY);
      this.branch.send({ kind: 'cargo', call, firsts: this.#firsts, records: encodeCbor(records) });
    } else if (!packer && this.member.channel.outbox.count > 0 && !this.#renewal.isSet) {
      this.branch.send({ kind: 'nudge', call });
      this.#renewal.set(PATIENCE);
    }
  };
}
