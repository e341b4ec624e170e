import { GATEWAY } from '../acl/address.ts';
import { unpack } from '../acl/cbor-form.ts';
import type { Message } from '../acl/message.ts';
import { viewOf } from '../encoding/bytes.ts';
import { decodeStored, encodeCbor } from '../encoding/cbor.ts';
import type { Services } from '../host/services.ts';
import { Queue } from '../queue.ts';
import { sortable } from '../store/store.ts';
import { MiB } from '../units.ts';
import { Bell } from './bell.ts';

/** A message that came for the operators. */
export interface Received {
  readonly number: number;
  readonly receivedAt: string;
  readonly message: Message;
}

type Row = readonly [number: number, bytes: Uint8Array];

const TIME_BYTES = 8;
/** A message may be a megabyte, so few are read at once, and a page ends early once it has this much. */
const ROWS_AT_ONCE = 16;
const LARGEST_PAGE = 8 * MiB;

const keyOf = (number: number): string => `inbox/${sortable(number)}`;
const timeIn = (row: Uint8Array): number => viewOf(row).getFloat64(0);

/** The messages that have come for a node's operators. They are in the store, and none is in RAM. */
export class Inbox {
  readonly #arrival: Bell;
  /** Of a device's messages, oldest first. Nobody may ever read them, so they are kept to the size of a mailbox. */
  readonly #sizes: Queue<number> | undefined;
  #keptBytes = 0;
  /** Messages `erased + 1` to `last` are here, and those up to `saved` are on disk. */
  #erased = 0;
  #saved = 0;
  #last = 0;

  constructor(private readonly services: Services) {
    this.#arrival = new Bell(services.clock);
    this.#sizes = services.node === GATEWAY ? undefined : new Queue();
  }

  async restore(): Promise<void> {
    const { journal } = this.services;
    const [count, erased] = await Promise.all([journal.get('inbox-count'), journal.get('inbox-erased')]);
    this.#last = count ? decodeStored<number>(count) : 0;
    this.#saved = this.#last;
    this.#erased = erased ? decodeStored<number>(erased) : 0;
    if (this.#sizes) for await (const [, row] of journal.scan('inbox/')) this.#keep(row.length);
  }

  /** Enters a message, as CBOR, in the journal's current commit. */
  add(bytes: Uint8Array): void {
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
    this.#keep(row.length);
    this.#arrival.ring();
  }

  /** Oldest first. */
  async read(after: number, limit: number): Promise<Received[]> {
    const page: Received[] = [];
    let size = 0;
    for await (const [number, row] of this.#rowsAfter(after)) {
      const { message } = unpack(row.subarray(TIME_BYTES));
      page.push({ number, receivedAt: new Date(timeIn(row)).toISOString(), message });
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

  #keep(size: number): void {
    if (!this.#sizes) return;
    const { count, bytes } = this.services.profile.mailbox;
    this.#sizes.push(size);
    this.#keptBytes += size;
    while (this.#sizes.length > count || this.#keptBytes > bytes) {
      this.#keptBytes -= this.#sizes.shift() as number;
      this.eraseThrough(this.#erased + 1);
    }
  }
}
