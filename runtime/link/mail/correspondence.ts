import { messageFromItem, messageToItem } from '../../acl/cbor-form.ts';
import type { Message } from '../../acl/message.ts';
import { Backoff } from '../../base/backoff.ts';
import { Alarm, type Clock, sleep } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import { MiB } from '../../base/units.ts';
import type { Cbor } from '../../encoding/cbor.ts';
import { afterStep } from '../../host/time.ts';
import type { Channel } from '../channel.ts';
import type { Hello, KeySource } from '../greetings.ts';
import type { Receipt } from '../intake.ts';
import type { KeyPair } from '../noise.ts';
import { LANES } from '../outbox.ts';
import { RETRY_WHEN_HELD_UP, Unpacker } from '../unpacker.ts';
import { type Bag, sealBag } from './bag.ts';
import type { Mailer, Verdict } from './mailer.ts';

/** A bag is closed once it holds this much. Messages are never split, so that no reboot can lose half of one. */
const BAG_BYTES = MiB;
const RETRY_AFTER_REFUSAL = 30_000;
const LONGEST_RESEND_FACTOR = 24;

export interface Correspondent {
  readonly channel: Channel;
  readonly key: Uint8Array;
  /** The peer's mail address, once it is known. */
  address(): string | undefined;
  /** A session is carrying the channel, so that mail would only repeat it. */
  isLive(): boolean;
  hello(): Hello;
}

/** Carries one channel by mail, with the same numbers as a session, so a message sent by both arrives once. */
export class Correspondence {
  #sent = LANES.map(() => 0);
  readonly #gather: Alarm;
  readonly #resend: Alarm;
  /** For the bags that came since the last reply. A restored peer could not match the intake's latest marks. */
  #receipts: Receipt[] = [];
  #isBagDue = false;
  #isIntroducing = false;
  #sending: Promise<void> | undefined;
  readonly #resendFactor = new Backoff(1, LONGEST_RESEND_FACTOR);
  #lastProblem = '';
  #isOpen = false;

  constructor(
    private readonly machine: KeySource & { readonly clock: Clock },
    private readonly own: KeyPair,
    private readonly mailer: Mailer,
    private readonly peer: Correspondent,
  ) {
    this.#gather = new Alarm(machine.clock, () => this.#startSending());
    this.#resend = new Alarm(machine.clock, () => {
      this.#sent.fill(0);
      this.#isBagDue ||= this.#isIntroducing;
      this.#resendFactor.next();
      this.wake();
    });
    peer.channel.outbox.ready.on(() => this.wake());
  }

  /** Starts sending. Call it after reading the mailbox, whose acknowledgements may make a resend needless. */
  open(): void {
    this.#isOpen = true;
    this.wake();
  }

  /** Sends bags, even empty ones, until the peer answers, so that it learns this end's address. */
  introduce(): void {
    this.#isIntroducing = this.#isBagDue = true;
    this.wake();
  }

  wake(): void {
    if (this.#isOpen && !this.#gather.isSet && !this.#sending && this.#hasMailToSend)
      this.#gather.set(this.mailer.gather);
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
      this.#resendFactor.reset();
    }
    if (outbox.count === 0) this.#resend.clear();

    const unpacker = new Unpacker(channel, hello.numbering, readerFor(hello, this.peer.hello()));
    const fresh = cargo.filter(({ lane, number, items }) => number + items.length > unpacker.position(lane)[0]);
    // Old mail may be delivered again, so trust its numbering only in lanes where it brings new messages.
    channel.resume(
      hello.numbering,
      fresh.map(({ lane }) => lane),
    );
    for (const run of cargo) unpacker.take(run);
    while (unpacker.isHeldUp && !journal.trouble) {
      await sleep(this.machine.clock, RETRY_WHEN_HELD_UP);
      unpacker.retry();
    }
    if (cargo.length > 0 && !unpacker.hasEarly) this.#receipts.push(...channel.intake.receipts(hello.numbering));
    await journal.committed();
    this.#isBagDue ||= (asks || cargo.length > 0) && !unpacker.hasEarly;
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

  get #hasMailToSend(): boolean {
    const { peer } = this;
    if (peer.address() === undefined) return false;
    return this.#isBagDue || (!peer.isLive() && LANES.some((lane) => peer.channel.outbox.at(lane, this.#nextIn(lane))));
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
    if (!this.#hasMailToSend || channel.journal.trouble) return;
    this.#isBagDue = false;
    const receipts = [...this.#receipts.splice(0), ...channel.intake.receipts()];
    const acknowledged = [...new Map(receipts.map((receipt) => [String(receipt), receipt])).values()];
    // Acknowledge only what is on disk.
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
        this.#resend.set(mailer.resend * this.#resendFactor.delay);
    } catch (error) {
      this.#sent = before;
      this.#isBagDue = true;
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
      for (let number = this.#nextIn(lane); room > 0; this.#sent[lane] = ++number) {
        const entry = outbox.at(lane, number);
        if (!entry) break;
        entry.wasSent = true;
        run.push(entry.parcel ? messageToItem(entry.parcel.message) : null);
        room -= entry.parcel?.bytes.length ?? 1;
      }
      return run;
    });
    return runs.filter((run) => run.length > 2);
  }
}

/**
 * Reads a bag's messages, with their deadlines in the reader's own time. Mail cannot tell a device the time, so the two
 * ends differ by the steps that the gateway's clock has taken since the device's last session.
 */
function readerFor({ clock: written }: Hello, { clock: own }: Hello): (item: Cbor) => Message {
  const step = written && own && written[0] === own[0] ? own[1] - written[1] : 0;
  return (item) => {
    const message = messageFromItem(item);
    return afterStep(message, step) ?? message;
  };
}
