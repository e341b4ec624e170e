import { messageToItem } from '../../acl/cbor-form.ts';
import { Alarm, sleep } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import { MiB } from '../../base/units.ts';
import type { LinkedMachine } from '../../node/machine.ts';
import type { Channel } from '../channel.ts';
import type { Hello } from '../greetings.ts';
import type { Receipt } from '../intake.ts';
import type { KeyPair } from '../noise.ts';
import { LANES } from '../outbox.ts';
import { RETRY_WHEN_HELD_UP, Unpacker } from '../unpacker.ts';
import { type Bag, sealBag } from './bag.ts';
import { readerFor } from './deadlines.ts';
import type { Mailer, Verdict } from './mailer.ts';

/** A bag is closed once it holds this much. Messages are never split, so that no reboot can lose half of one. */
const BAG_BYTES = MiB;
const RETRY_AFTER_REFUSAL = 30_000;
const LONGEST_RESEND_FACTOR = 24;

export interface Correspondent {
  readonly channel: Channel;
  readonly key: Uint8Array;
  /** Where to write, or nothing while that is not known. */
  address(): string | undefined;
  /** A session is carrying the channel, so that mail would only repeat it. */
  isLive(): boolean;
  /** What this end says of itself. */
  hello(): Hello;
}

/** Carries one channel by mail, with the same numbers as any session: what goes both ways arrives once. */
export class Correspondence {
  readonly #sent = LANES.map(() => 0);
  readonly #gather: Alarm;
  readonly #resend: Alarm;
  /** For the bags that came since the last reply. A peer that was restored knows nothing of its latest messages. */
  #receipts: Receipt[] = [];
  #isBagOwed = false;
  #isIntroducing = false;
  #sending: Promise<void> | undefined;
  #resendFactor = 1;
  #lastProblem = '';
  #isOpen = false;

  constructor(
    private readonly machine: LinkedMachine,
    private readonly own: KeyPair,
    private readonly mailer: Mailer,
    private readonly peer: Correspondent,
  ) {
    this.#gather = new Alarm(machine.clock, () => this.#startSending());
    this.#resend = new Alarm(machine.clock, () => {
      this.#sent.fill(0);
      this.#isBagOwed ||= this.#isIntroducing;
      this.#resendFactor = Math.min(LONGEST_RESEND_FACTOR, this.#resendFactor * 2);
      this.wake();
    });
    peer.channel.outbox.listeners.add(() => this.wake());
  }

  /** Nothing is sent before this, so that acknowledgements that are waiting can spare a resend. */
  open(): void {
    this.#isOpen = true;
    this.wake();
  }

  /** Writes, with or without messages, until the other end has answered, and so knows where to write. */
  introduce(): void {
    this.#isIntroducing = this.#isBagOwed = true;
    this.wake();
  }

  wake(): void {
    if (this.#isOpen && !this.#gather.isSet && !this.#sending && this.#hasNews) this.#gather.set(this.mailer.gather);
  }

  async take({ hello, acknowledged, cargo, asks }: Bag): Promise<Verdict> {
    const { channel } = this.peer;
    const { outbox, journal } = channel;
    if (journal.trouble || !channel.events.hasRoom()) return 'early';
    channel.counts.packets++;
    this.#isIntroducing = false;
    for (const [lane, run, next] of acknowledged) {
      if (outbox.at(lane, next - 1)?.run !== run) continue;
      outbox.acknowledge(lane, next);
      this.#resendFactor = 1;
    }
    if (outbox.count === 0) this.#resend.clear();

    const unpacker = new Unpacker(channel, hello.numbering, readerFor(hello, this.peer.hello()));
    const news = cargo.filter(({ lane, number, items }) => number + items.length > unpacker.position(lane)[0]);
    // Old mail may come again at any time, and speaks for the present only in lanes where it brings news.
    channel.resume(
      hello.numbering,
      news.map(({ lane }) => lane),
    );
    for (const run of cargo) unpacker.take(run);
    for (; unpacker.isHeldUp && !journal.trouble; unpacker.retry()) {
      await sleep(this.machine.clock, RETRY_WHEN_HELD_UP);
    }
    if (cargo.length > 0 && !unpacker.hasEarly) this.#receipts.push(...channel.intake.receipts(hello.numbering));
    await journal.committed();
    this.#isBagOwed ||= (asks || cargo.length > 0) && !unpacker.hasEarly;
    this.wake();
    return unpacker.hasEarly ? 'early' : 'taken';
  }

  /** Sends what is gathered, so that a node that is only briefly on still gets its mail out. */
  async close(): Promise<void> {
    const wasOpen = this.#isOpen;
    this.#isOpen = false;
    this.#gather.clear();
    await this.#sending;
    if (wasOpen) await this.#send();
    this.abandon();
  }

  abandon(): void {
    this.#isOpen = false;
    this.#gather.clear();
    this.#resend.clear();
  }

  get #hasNews(): boolean {
    const { peer } = this;
    if (peer.address() === undefined) return false;
    return (
      this.#isBagOwed || (!peer.isLive() && LANES.some((lane) => peer.channel.outbox.at(lane, this.#nextIn(lane))))
    );
  }

  #nextIn(lane: number): number {
    return Math.max(this.#sent[lane] as number, this.peer.channel.outbox.first(lane));
  }

  #startSending(): void {
    this.#sending = this.#send().then(() => {
      this.#sending = undefined;
      this.wake();
    });
  }

  async #send(): Promise<void> {
    const { machine, mailer, peer } = this;
    const { channel } = peer;
    if (!this.#hasNews || channel.journal.trouble) return;
    this.#isBagOwed = false;
    const receipts = [...this.#receipts.splice(0), ...channel.intake.receipts()];
    const acknowledged = [...new Map(receipts.map((receipt) => [String(receipt), receipt])).values()];
    // An acknowledgement must not go out ahead of the commit that it speaks of.
    await channel.journal.committed();
    const before = [...this.#sent];
    const cargo = peer.isLive() ? [] : this.#load();
    const sealed = sealBag(machine, this.own, peer.key, {
      hello: peer.hello(),
      address: mailer.address,
      acknowledged,
      cargo,
      asks: this.#isIntroducing,
      refusal: undefined,
    });
    try {
      await mailer.send(peer.address() as string, peer.key, sealed);
      channel.counts.sentBytes += sealed.length;
      this.#lastProblem = '';
      if ((cargo.length > 0 || this.#isIntroducing) && !this.#resend.isSet)
        this.#resend.set(mailer.resend * this.#resendFactor);
    } catch (error) {
      this.#sent.splice(0, LANES.length, ...before);
      this.#isBagOwed = true;
      if (messageOf(error) !== this.#lastProblem) channel.events.notice(`${messageOf(error)} Trying again.`);
      this.#lastProblem = messageOf(error);
      if (this.#isOpen) this.#gather.set(RETRY_AFTER_REFUSAL);
    }
  }

  #load(): unknown[][] {
    const { outbox } = this.peer.channel;
    let room = BAG_BYTES;
    const runs = LANES.map((lane) => {
      const run: unknown[] = [lane, this.#nextIn(lane)];
      for (
        let entry = outbox.at(lane, this.#nextIn(lane));
        entry && room > 0;
        entry = outbox.at(lane, this.#nextIn(lane))
      ) {
        entry.wasSent = true;
        run.push(entry.parcel ? messageToItem(entry.parcel.message) : null);
        room -= entry.parcel?.bytes.length ?? 1;
        this.#sent[lane] = this.#nextIn(lane) + 1;
      }
      return run;
    });
    return runs.filter((run) => run.length > 2);
  }
}
