import { nodeOf } from '../../../runtime/acl/address.ts';
import { type Parcel, unpack } from '../../../runtime/acl/cbor-form.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { quotaFor } from '../../../runtime/acl/quota.ts';
import type { Failure } from '../../../runtime/acl/replies.ts';
import { Backoff } from '../../../runtime/base/backoff.ts';
import { Alarm } from '../../../runtime/base/clock.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { Queue } from '../../../runtime/base/queue.ts';
import { DAY, formatDuration, MiB } from '../../../runtime/base/units.ts';
import { concatBytes, toHex, utf8, viewOf } from '../../../runtime/encoding/bytes.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { Deferral } from '../../../runtime/platform/node/mail/refusals.ts';
import { returnToSender } from '../../../runtime/router/router.ts';
import { DurableQueue, numberOf, type Queued, type Ticket } from '../../../runtime/store/durable-queue.ts';
import { defineTable } from '../../../runtime/store/table.ts';

/** Identifies a message to its peer, the same in every attempt. Numbers rise within a run: one boot of the gateway. */
export interface SequenceId {
  readonly run: number;
  readonly number: number;
}

/** One way of getting messages to one peer. */
export interface PeerTransport {
  /** How many messages it takes at once. They must arrive in the order given. */
  readonly maxInFlight: number;
  /**
   * Resolves once the peer has the message. After an `unreachable` it is tried again, and the whole queue waits. After
   * a `Deferral`, only messages for the same receivers wait. Any other `MidgeError` is final.
   */
  send(message: Message, sequence: SequenceId): Promise<void>;
}

interface Stored extends Parcel {
  readonly run: number;
  readonly queuedAt: number;
}

interface Item extends Stored, SequenceId {
  readonly ticket: Ticket;
  mayHaveArrived: boolean;
}

const HEADER_BYTES = 12;

/** By `keyOfPeer` and number. A row is `run` and `queuedAt`, then the message. */
export const PEER_QUEUES = defineTable<Stored>('bridge-out', {
  codec: {
    encode({ run, queuedAt, bytes }) {
      const row = concatBytes(new Uint8Array(HEADER_BYTES), bytes);
      const header = viewOf(row);
      header.setUint32(0, run);
      header.setFloat64(4, queuedAt);
      return row;
    },
    decode: (row) => ({
      ...unpack(row.subarray(HEADER_BYTES)),
      run: viewOf(row).getUint32(0),
      queuedAt: viewOf(row).getFloat64(4),
    }),
  },
});

const CAPACITY = 64 * MiB;
/** The peer may have to hold all that is in flight in its memory. */
const MAX_BYTES_IN_FLIGHT = 2 * MiB;
const RETRY = { first: 100, longest: 10_000 };
/** As long as a mail server would keep trying (RFC 5321, 4.5.4.1). A daily limit outlasts the usual `giveUp`. */
const LONGEST_DEFERRAL = 5 * DAY;

const byNumber = (a: Item, b: Item): number => a.number - b.number;

/** In hex, since a platform's name may hold a slash. */
export const keyOfPeer = (peer: string): string => toHex(utf8(peer));

/** The messages for one peer. They are stored, sent in order, and tried again until they are taken or given up. */
export class PeerQueue {
  #waiting = new Queue<Item>();
  #failed: Item[] = [];
  #deferred: Item[] = [];
  /** The receivers of the deferred messages. */
  readonly #deferredFor = new Set<string>();
  #lastDeferral = '';
  #inFlight = 0;
  #bytesInFlight = 0;
  #bytes = 0;
  /** Why the last attempt failed, if it did. */
  #problem = '';
  #transport: PeerTransport | undefined;
  readonly #stored: DurableQueue<Stored>;
  readonly #backoff = new Backoff(RETRY.first, RETRY.longest);
  readonly #retry: Alarm;
  readonly #retryDeferred: Alarm;

  constructor(
    private readonly node: Node,
    private readonly peer: string,
    private readonly giveUp: number,
    private readonly onTaken: (message: Message) => void,
  ) {
    this.#stored = new DurableQueue(node.services.journal, PEER_QUEUES.under(keyOfPeer(peer)));
    this.#retry = new Alarm(node.services.clock, () => this.#resume());
    this.#retryDeferred = new Alarm(node.services.clock, () => this.#resumeDeferred());
  }

  restore({ ticket, item }: Queued<Stored>): void {
    this.#stored.last = numberOf(ticket);
    this.#bytes += item.bytes.length;
    this.#waiting.push({ ...item, ticket, number: this.#stored.last, mayHaveArrived: true });
  }

  open(transport: PeerTransport): void {
    this.#transport = transport;
    this.#pump();
  }

  post({ message, bytes }: Parcel): void {
    const { journal, time } = this.node.services;
    if (this.#bytes > quotaFor(message, CAPACITY)) {
      const failure = { code: 'quota', message: `too much is waiting for ${this.peer} at the gateway.` } as const;
      returnToSender(this.node.router, message, this.peer, failure);
      return;
    }
    const [run, queuedAt] = [this.node.run, time.now()];
    const ticket = this.#stored.push({ message, bytes, run, queuedAt });
    const number = this.#stored.last;
    this.#bytes += bytes.length;
    journal.afterCommit(() => {
      this.#waiting.push({ message, bytes, run, queuedAt, ticket, number, mayHaveArrived: false });
      this.#pump();
    });
  }

  /** The peer has shown that it is there, so the next attempt need not wait. */
  wake(): void {
    if (!this.#retry.isSet || this.#backoff.delay <= 2 * RETRY.first) return;
    this.#backoff.reset();
    this.#retry.set(RETRY.first);
  }

  close(): void {
    this.#transport = undefined;
    this.#retryDeferred.clear();
    this.#retry.clear();
  }

  #pump(): void {
    while (this.#transport && this.#failed.length === 0 && this.#inFlight < this.#transport.maxInFlight) {
      const item = this.#bytesInFlight < MAX_BYTES_IN_FLIGHT && this.#waiting.shift();
      if (!item) return;
      if (this.#dropIfLate(item)) continue;
      if (this.#isBehindDeferred(item)) this.#setAside(item);
      else void this.#attempt(this.#transport, item);
    }
  }

  async #attempt(transport: PeerTransport, item: Item): Promise<void> {
    this.#inFlight++;
    this.#bytesInFlight += item.bytes.length;
    const outcome = await transport.send(item.message, item).catch((error: Error) => error);
    this.#inFlight--;
    this.#bytesInFlight -= item.bytes.length;
    if (!this.#transport) return;
    if (!outcome) {
      if (this.#problem) this.node.notice(`${this.peer} takes messages again.`, 'info');
      this.#problem = '';
      this.#backoff.reset();
      this.#remove(item);
      this.onTaken(item.message);
    } else if (!(outcome instanceof MidgeError)) {
      this.node.notice(String(outcome.stack), 'error');
      this.#drop(item, { code: 'io-error', message: 'the gateway failed to send it. Its log has the details.' });
    } else if (outcome instanceof Deferral) this.#defer(item, outcome);
    else if (outcome.code !== 'unreachable') this.#drop(item, outcome);
    else {
      if (outcome.message !== this.#problem) this.node.notice(`${this.peer}: ${outcome.message} Trying again.`);
      this.#problem = outcome.message;
      item.mayHaveArrived = true;
      this.#failed.push(item);
    }
    if (this.#failed.length === 0) this.#pump();
    else if (this.#inFlight === 0) this.#retry.set(this.#backoff.next());
  }

  #defer(item: Item, deferral: Deferral): void {
    if (deferral.message !== this.#lastDeferral) this.node.notice(`${this.peer}: ${deferral.message} Trying again.`);
    [this.#lastDeferral, this.#problem] = [deferral.message, ''];
    const isOverdue = this.node.services.time.now() > item.queuedAt + Math.max(this.giveUp, LONGEST_DEFERRAL);
    if (isOverdue) this.#drop(item, deferral);
    else this.#setAside(item);
  }

  #isBehindDeferred({ message }: Item): boolean {
    return this.#deferredFor.size > 0 && message.receivers.some((receiver) => this.#deferredFor.has(receiver));
  }

  #setAside(item: Item): void {
    this.#deferred.push(item);
    for (const receiver of receiversOn(this.peer, item.message)) this.#deferredFor.add(receiver);
    if (!this.#retryDeferred.isSet) this.#retryDeferred.set(RETRY.longest);
  }

  #resumeDeferred(): void {
    this.#deferredFor.clear();
    this.#requeue([...this.#deferred.splice(0), ...this.#waiting].sort(byNumber));
  }

  #resume(): void {
    const items = [...this.#failed.sort(byNumber), ...this.#waiting].filter((item) => !this.#dropIfLate(item));
    this.#failed = [];
    this.#requeue(items);
  }

  #requeue(items: readonly Item[]): void {
    this.#waiting = new Queue();
    for (const item of items) this.#waiting.push(item);
    this.#pump();
  }

  #dropIfLate(item: Item): boolean {
    const now = this.node.services.time.now();
    const { replyBy } = item.message;
    const isExpired = replyBy !== undefined && now > Date.parse(replyBy);
    // After a long stop, a message gets one attempt before the peer is blamed.
    if (!isExpired && !(this.#problem && now > item.queuedAt + this.giveUp)) return false;
    const limit = isExpired ? `by its deadline, ${replyBy}` : `within ${formatDuration(this.giveUp)}`;
    const fate = item.mayHaveArrived ? 'confirm the message' : 'get the message';
    const message = `${this.peer} did not ${fate} ${limit}${this.#problem ? `: ${this.#problem}` : '.'}`;
    this.#drop(item, { code: isExpired ? 'expired' : 'unreachable', message });
    return true;
  }

  #drop(item: Item, failure: Failure): void {
    this.#remove(item);
    returnToSender(this.node.router, item.message, this.peer, failure);
  }

  #remove({ ticket, bytes }: Item): void {
    this.#bytes -= bytes.length;
    this.#stored.remove(ticket);
  }
}

export const receiversOn = (peer: string, { receivers }: Message): string[] => [
  ...new Set(receivers.filter((receiver) => nodeOf(receiver) === peer)),
];
