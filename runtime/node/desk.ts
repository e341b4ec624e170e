import { addressOf, GATEWAY, MANAGER, nameOf, nodeOf, OPERATOR } from '../acl/address.ts';
import { type Parcel, pack, unpack } from '../acl/cbor-form.ts';
import type { Message } from '../acl/message.ts';
import { toBase64, viewOf } from '../encoding/bytes.ts';
import { decodeStored, encodeCbor } from '../encoding/cbor.ts';
import { isObject } from '../encoding/value.ts';
import { MidgeError } from '../errors.ts';
import type { Services } from '../host/services.ts';
import { Queue } from '../queue.ts';
import { fromSortable, sortable } from '../store/store.ts';
import { formatSize } from '../units.ts';
import { Bell } from './bell.ts';

/** A message that came for the operators. */
export interface Received {
  readonly number: number;
  readonly receivedAt: string;
  readonly message: Message;
}

export type Draft = Omit<Message, 'sender'>;

/** Deals with one kind of message in the journal's current commit. Says whether it took this one. */
export type Clerk = (message: Message) => boolean;

/** Somebody who awaits the answer to a message. */
export interface Waiter {
  /** Senders choose their own ids, so an id alone does not make an answer theirs. */
  mayHear(node: string): boolean;
  onReply(reply: Message): void;
}

type Kept = { readonly key: string; readonly size: number };

const TIME_BYTES = 8;

/** The agent `ops@NAME`, which stands for the people who run a node: it sends for them, and keeps what they get. */
export class Desk {
  readonly address: string;
  readonly #waiting = new Map<string, Waiter>();
  readonly #arrival: Bell;
  readonly #clerks: Clerk[] = [];
  readonly #tag: string;
  /** A device's inbox, oldest first. Nobody may ever read it, so it is kept to the size of a mailbox. */
  readonly #kept: Queue<Kept> | undefined;
  #keptBytes = 0;
  #lastId = 0;
  #lastNumber = 0;

  constructor(private readonly services: Services) {
    this.address = addressOf(OPERATOR, services.node);
    this.#arrival = new Bell(services.clock);
    this.#kept = services.node === GATEWAY ? undefined : new Queue();
    this.#tag = toBase64(services.randomBytes(3)).replace(/[+/]/g, 'x');
  }

  async restore(): Promise<void> {
    const stored = await this.services.journal.get('inbox-count');
    this.#lastNumber = stored ? decodeStored<number>(stored) : 0;
    if (!this.#kept) return;
    for await (const [number, row] of this.services.journal.scan('inbox/')) this.#keep(`inbox/${number}`, row.length);
  }

  /** Short, since it travels with the message and with its answer, and not used again by a later boot. */
  newId(): string {
    return this.#tag + (++this.#lastId).toString(36);
  }

  /** Resolves once the message is on disk. From then on it arrives, or a `failure` says why not. */
  async send(draft: Draft, largest = this.services.profile.message): Promise<void> {
    const { journal, post } = this.services;
    if (journal.trouble) throw journal.trouble;
    const parcel = pack({ ...draft, sender: this.address });
    if (parcel.bytes.length > largest) {
      throw new MidgeError(
        'too-large',
        `the message is ${formatSize(parcel.bytes.length)}; the limit is ${formatSize(largest)}.`,
      );
    }
    post.send(parcel);
    await journal.committed();
  }

  /**
   * Calls back with the answer to a message. An answer that nobody is waiting for any more goes to the inbox.
   * @returns a way to stop waiting
   */
  awaitReply(id: string, waiter: Waiter): () => void {
    if (this.#waiting.has(id))
      throw new MidgeError('conflict', 'another message with that "replyWith" is awaiting its reply.');
    this.#waiting.set(id, waiter);
    return () => this.#waiting.get(id) === waiter && this.#waiting.delete(id);
  }

  /** What a clerk takes stays out of the inbox. */
  addClerk(clerk: Clerk): void {
    this.#clerks.push(clerk);
  }

  receive({ message, bytes }: Parcel): void {
    if (this.#clerks.some((clerk) => clerk(message))) return;
    const { journal, time } = this.services;
    const id = message.inReplyTo ?? '';
    const waiter = message.performative === 'agree' ? undefined : this.#waiting.get(id);
    if (waiter?.mayHear(nodeOf(message.sender))) {
      this.#waiting.delete(id);
      journal.afterCommit(() => waiter.onReply(message));
    } else if (!isLogPage(message)) {
      const row = new Uint8Array(TIME_BYTES + bytes.length);
      viewOf(row).setFloat64(0, time.now());
      row.set(bytes, TIME_BYTES);
      const key = `inbox/${sortable(++this.#lastNumber)}`;
      journal.put(key, row);
      this.#keep(key, row.length);
      journal.put('inbox-count', () => encodeCbor(this.#lastNumber));
      this.#arrival.ring();
    }
  }

  /** The inbox, oldest first. */
  async read(after: number, limit: number): Promise<Received[]> {
    const page: Received[] = [];
    for await (const [number, row] of this.services.journal.scan('inbox/', sortable(after))) {
      const receivedAt = new Date(viewOf(row).getFloat64(0)).toISOString();
      if (
        page.push({ number: fromSortable(number), receivedAt, message: unpack(row.subarray(TIME_BYTES)).message }) >=
        limit
      )
        break;
    }
    return page;
  }

  /** Resolves once the inbox goes past message `after`, or the time is up. */
  async untilAfter(after: number, milliseconds: number, signal: AbortSignal): Promise<void> {
    const { journal } = this.services;
    if (this.#lastNumber <= after) await this.#arrival.wait(milliseconds, signal);
    await journal.settled();
  }

  #keep(key: string, size: number): void {
    if (!this.#kept) return;
    const { journal, profile } = this.services;
    this.#kept.push({ key, size });
    this.#keptBytes += size;
    while (this.#kept.length > profile.mailbox.count || this.#keptBytes > profile.mailbox.bytes) {
      const oldest = this.#kept.shift() as Kept;
      this.#keptBytes -= oldest.size;
      journal.delete(oldest.key);
    }
  }
}

/** The answer to somebody who has stopped following a log. */
const isLogPage = ({ sender, content }: Message): boolean =>
  nameOf(sender) === MANAGER && isObject(content) && 'lines' in content;
