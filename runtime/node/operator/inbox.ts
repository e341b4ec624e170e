import { addressOf, GATEWAY, OPERATOR } from '../../acl/address.ts';
import { type Parcel, unpack } from '../../acl/cbor-form.ts';
import type { Message } from '../../acl/message.ts';
import { isComplaint } from '../../acl/replies.ts';
import { Queue } from '../../base/queue.ts';
import { Signal } from '../../base/signal.ts';
import { MiB } from '../../base/units.ts';
import { viewOf } from '../../encoding/bytes.ts';
import type { Services } from '../../host/services.ts';
import { BYTES } from '../../store/codec.ts';
import { DiskQueue } from '../../store/durable-queue.ts';
import { defineTable, defineValue } from '../../store/table.ts';

/** A message that came for the operators. */
export interface Received {
  readonly number: number;
  readonly receivedAt: string;
  readonly message: Message;
}

type Row = readonly [number: number, bytes: Uint8Array];

/** What a device holds in RAM of each message in its inbox. */
interface Kept {
  readonly size: number;
  /** The message, if it is a failure that nobody has read in this boot. */
  unreadFailure: Message | undefined;
}

/** A row is the time of arrival, as a float, and then the message. */
const INBOX = defineTable('inbox', { codec: BYTES, lostRow: 'a message in the inbox' });
const ENDS = { removed: defineValue<number>('inbox-erased'), last: defineValue<number>('inbox-count') };
const TIME_BYTES = 8;
/** A message may be a megabyte, so few are read at once, and a page ends early once it has this much. */
const ROWS_AT_ONCE = 16;
const LARGEST_PAGE = 8 * MiB;

const messageIn = (row: Uint8Array): Message => unpack(row.subarray(TIME_BYTES)).message;
const timeIn = (row: Uint8Array): number => viewOf(row).getFloat64(0);

/** The messages that have come for a node's operators. They are read from the store. */
export class Inbox {
  readonly #queue: DiskQueue<Uint8Array>;
  readonly #arrival: Signal;
  /** A device's messages, oldest first. Nobody may ever read them, so they are kept to the size of a mailbox. */
  readonly #kept: Queue<Kept> | undefined;
  #keptBytes = 0;
  /** The number of the newest message that is on disk. */
  #saved = 0;

  constructor(private readonly services: Services) {
    this.#queue = new DiskQueue(services.journal, INBOX, ENDS);
    this.#arrival = new Signal(services.clock);
    this.#kept = services.node === GATEWAY ? undefined : new Queue();
  }

  async restore(): Promise<void> {
    const { removed, last } = await this.#queue.restore();
    this.#saved = last;
    if (!this.#kept) return;
    // A row that a repair has dropped still takes its place.
    for await (const [number, row] of INBOX.scanNumbered(this.services.journal)) {
      while (removed + this.#kept.length + 1 < number) this.#keep(0);
      this.#keep(row.length, messageIn(row));
    }
    while (removed + this.#kept.length < last) this.#keep(0);
  }

  /** Enters a message in the journal's current commit. */
  add({ message, bytes }: Parcel): void {
    const { journal, time } = this.services;
    const row = new Uint8Array(TIME_BYTES + bytes.length);
    viewOf(row).setFloat64(0, time.now());
    row.set(bytes, TIME_BYTES);
    const number = this.#queue.push(row);
    journal.afterCommit(() => {
      this.#saved = number;
    });
    this.#keep(row.length, message);
    this.#trim();
    this.#arrival.notify();
  }

  /** Oldest first. */
  async read(after: number, limit: number): Promise<Received[]> {
    const page: Received[] = [];
    let size = 0;
    for await (const [number, row] of this.#rowsAfter(after)) {
      page.push({ number, receivedAt: new Date(timeIn(row)).toISOString(), message: messageIn(row) });
      const kept = this.#kept?.at(number - this.#queue.removed - 1);
      if (kept) kept.unreadFailure = undefined;
      size += row.length;
      if (page.length >= limit || size >= LARGEST_PAGE) break;
    }
    return page;
  }

  /** Resolves once the inbox goes past message `after`, or the time is up. */
  async untilAfter(after: number, milliseconds: number, signal: AbortSignal): Promise<void> {
    if (this.#queue.last <= Math.max(after, this.#queue.removed)) await this.#arrival.wait(milliseconds, signal);
    await this.services.journal.settled();
  }

  get erasedThrough(): number {
    return this.#queue.removed;
  }

  async *arrivals(): AsyncGenerator<[number: number, time: number]> {
    for await (const [number, row] of this.#rowsAfter(0)) yield [number, timeIn(row)];
  }

  eraseThrough(number: number): void {
    this.#queue.shift(number);
  }

  async *#rowsAfter(after: number): AsyncGenerator<Row> {
    for (let seen = Math.max(after, this.#queue.removed); seen < this.#saved; ) {
      for (const row of await this.#queue.peek(Math.min(ROWS_AT_ONCE, this.#saved - seen), seen)) {
        seen++;
        if (row) yield [seen, row];
      }
    }
  }

  #keep(size: number, message?: Message): void {
    this.#kept?.push({ size, unreadFailure: message && isComplaint(message) ? message : undefined });
    this.#keptBytes += size;
  }

  /** Drops the oldest to make room. An unread failure among them goes to the gateway as a dead letter. */
  #trim(): void {
    const { node, post, profile } = this.services;
    while (this.#kept && (this.#kept.length > profile.mailbox.count || this.#keptBytes > profile.mailbox.bytes)) {
      const { size, unreadFailure } = this.#kept.shift() as Kept;
      this.#keptBytes -= size;
      this.#queue.shift();
      if (!unreadFailure) continue;
      const why = { code: 'quota', message: `the inbox of ${node} is full, and nobody has read it.` } as const;
      post.deadLetter?.(unreadFailure, addressOf(OPERATOR, node), why);
    }
  }
}
