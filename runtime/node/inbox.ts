import { addressOf, GATEWAY, OPERATOR } from '../acl/address.ts';
import { type Parcel, unpack } from '../acl/cbor-form.ts';
import type { Message } from '../acl/message.ts';
import { isComplaint } from '../acl/replies.ts';
import { Queue } from '../base/queue.ts';
import { Signal } from '../base/signal.ts';
import { MiB } from '../base/units.ts';
import { viewOf } from '../encoding/bytes.ts';
import { decodeStored, encodeCbor } from '../encoding/cbor.ts';
import type { Services } from '../host/services.ts';
import { fromSortable, sortable } from '../store/store.ts';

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

const TIME_BYTES = 8;
/** A message may be a megabyte, so few are read at once, and a page ends early once it has this much. */
const ROWS_AT_ONCE = 16;
const LARGEST_PAGE = 8 * MiB;

const keyOf = (number: number): string => `inbox/${sortable(number)}`;
const messageIn = (row: Uint8Array): Message => unpack(row.subarray(TIME_BYTES)).message;
const timeIn = (row: Uint8Array): number => viewOf(row).getFloat64(0);

/** The messages that have come for a node's operators. They are read from the store. */
export class Inbox {
  readonly #arrival: Signal;
  /** A device's messages, oldest first. Nobody may ever read them, so they are kept to the size of a mailbox. */
  readonly #kept: Queue<Kept> | undefined;
  #keptBytes = 0;
  /** Messages `erased + 1` to `last` are here, and those up to `saved` are on disk. */
  #erased = 0;
  #saved = 0;
  #last = 0;

  constructor(private readonly services: Services) {
    this.#arrival = new Signal(services.clock);
    this.#kept = services.node === GATEWAY ? undefined : new Queue();
  }

  async restore(): Promise<void> {
    const { journal } = this.services;
    const [count, erased] = await Promise.all([journal.get('inbox-count'), journal.get('inbox-erased')]);
    this.#last = count ? decodeStored<number>(count) : 0;
    this.#saved = this.#last;
    this.#erased = erased ? decodeStored<number>(erased) : 0;
    if (!this.#kept) return;
    // A row that a repair has dropped still takes its place.
    for await (const [key, row] of journal.scan('inbox/')) {
      while (this.#erased + this.#kept.length + 1 < fromSortable(key)) this.#keep(0);
      this.#keep(row.length, messageIn(row));
    }
    while (this.#erased + this.#kept.length < this.#last) this.#keep(0);
  }

  /** Enters a message in the journal's current commit. */
  add({ message, bytes }: Parcel): void {
    const { journal, time } = this.services;
    const number = ++this.#last;
    const row = new Uint8Array(TIME_BYTES + bytes.length);
    viewOf(row).setFloat64(0, time.now());
    row.set(bytes, TIME_BYTES);
    journal.put(keyOf(number), row);
    journal.put('inbox-count', () => encodeCbor(this.#last));
    journal.afterCommit(() => {
      this.#saved = number;
    });
    this.#keep(row.length, message);
    this.#trim();
    this.#arrival.ring();
  }

  /** Oldest first. */
  async read(after: number, limit: number): Promise<Received[]> {
    const page: Received[] = [];
    let size = 0;
    for await (const [number, row] of this.#rowsAfter(after)) {
      page.push({ number, receivedAt: new Date(timeIn(row)).toISOString(), message: messageIn(row) });
      const kept = this.#kept?.at(number - this.#erased - 1);
      if (kept) kept.unreadFailure = undefined;
      size += row.length;
      if (page.length >= limit || size >= LARGEST_PAGE) break;
    }
    return page;
  }

  /** Resolves once the inbox goes past message `after`, or the time is up. */
  async untilAfter(after: number, milliseconds: number, signal: AbortSignal): Promise<void> {
    if (this.#last <= Math.max(after, this.#erased)) await this.#arrival.wait(milliseconds, signal);
    await this.services.journal.settled();
  }

  get erasedThrough(): number {
    return this.#erased;
  }

  async *arrivals(): AsyncGenerator<[number: number, time: number]> {
    for await (const [number, row] of this.#rowsAfter(0)) yield [number, timeIn(row)];
  }

  eraseThrough(number: number): void {
    const { journal } = this.services;
    while (this.#erased < number) journal.delete(keyOf(++this.#erased));
    journal.put('inbox-erased', () => encodeCbor(this.#erased));
  }

  async *#rowsAfter(after: number): AsyncGenerator<Row> {
    for (let seen = Math.max(after, this.#erased); seen < this.#saved; ) {
      const numbers = Array.from({ length: Math.min(ROWS_AT_ONCE, this.#saved - seen) }, () => ++seen);
      const rows = await Promise.all(numbers.map((number) => this.services.journal.get(keyOf(number))));
      for (const [place, row] of rows.entries()) if (row) yield [numbers[place] as number, row];
    }
  }

  #keep(size: number, message?: Message): void {
    this.#kept?.push({ size, unreadFailure: message && isComplaint(message) ? message : undefined });
    this.#keptBytes += size;
  }

  /** The oldest make room. A failure among them must still be heard of, so it goes to the gateway. */
  #trim(): void {
    const { node, post, profile } = this.services;
    while (this.#kept && (this.#kept.length > profile.mailbox.count || this.#keptBytes > profile.mailbox.bytes)) {
      const { size, unreadFailure } = this.#kept.shift() as Kept;
      this.#keptBytes -= size;
      this.eraseThrough(this.#erased + 1);
      if (!unreadFailure) continue;
      const why = { code: 'quota', message: `the inbox of ${node} is full, and nobody has read it.` } as const;
      post.deadLetter?.(unreadFailure, addressOf(OPERATOR, node), why);
    }
  }
}
