import { addressOf, MANAGER, nameOf, nodeOf, OPERATOR } from '../../acl/address.ts';
import { type Parcel, pack } from '../../acl/cbor-form.ts';
import type { Message } from '../../acl/message.ts';
import { MidgeError } from '../../base/errors.ts';
import { formatSize } from '../../base/units.ts';
import { toBase64 } from '../../encoding/bytes.ts';
import { isObject } from '../../encoding/value.ts';
import type { Services } from '../../host/services.ts';
import { Inbox } from './inbox.ts';

export type Draft = Omit<Message, 'sender'>;

type Waiter = { mayHear(node: string): boolean; onReply(reply: Message): void };

/** The service `ops@NAME`, which stands for the people who run a node: it sends for them, and keeps what they get. */
export class OperatorEndpoint {
  readonly address: string;
  readonly inbox: Inbox;
  readonly #waiting = new Map<string, Waiter>();
  readonly #tag: string;
  #lastId = 0;

  constructor(private readonly services: Services) {
    this.address = addressOf(OPERATOR, services.node);
    this.inbox = new Inbox(services);
    this.#tag = toBase64(services.randomBytes(3)).replace(/[+/]/g, 'x');
  }

  /** A `replyWith` that no other boot uses. It is short, since both the message and its answer carry it. */
  newId(): string {
    return this.#tag + (++this.#lastId).toString(36);
  }

  /**
   * Resolves once the message is on disk. From then on it arrives, or a `failure` says why not.
   * @param onAccepted runs in its commit, before any answer can come
   */
  async send(draft: Draft, largest = this.services.profile.message, onAccepted?: () => void): Promise<void> {
    const { journal, post } = this.services;
    if (journal.trouble) throw journal.trouble;
    const parcel = pack({ ...draft, sender: this.address });
    if (parcel.bytes.length > largest) {
      throw new MidgeError(
        'too-large',
        `the message is ${formatSize(parcel.bytes.length)}; the limit is ${formatSize(largest)}.`,
      );
    }
    onAccepted?.();
    post.send(parcel);
    await journal.committed();
  }

  /**
   * Calls back with the answer to a message. An answer that nobody is waiting for any more goes to the inbox.
   * @param mayHear whether it may see a reply from a node. Senders choose their own ids, so a matching id is not enough.
   * @returns a way to stop waiting
   */
  awaitReply(id: string, mayHear: Waiter['mayHear'], onReply: Waiter['onReply']): () => void {
    const waiter = { mayHear, onReply };
    if (this.#waiting.has(id))
      throw new MidgeError('conflict', 'another message with that "replyWith" is awaiting its reply.');
    this.#waiting.set(id, waiter);
    return () => this.#waiting.get(id) === waiter && this.#waiting.delete(id);
  }

  receive(parcel: Parcel): void {
    const { message } = parcel;
    const id = message.inReplyTo ?? '';
    const waiter = message.performative === 'agree' ? undefined : this.#waiting.get(id);
    if (waiter?.mayHear(nodeOf(message.sender))) {
      this.#waiting.delete(id);
      this.services.journal.afterCommit(() => waiter.onReply(message));
    } else if (!isLogPage(message)) this.inbox.add(parcel);
  }
}

/** A late page of a log is dropped, since its reader has stopped following it. */
const isLogPage = ({ sender, content }: Message): boolean =>
  nameOf(sender) === MANAGER && isObject(content) && 'lines' in content;
