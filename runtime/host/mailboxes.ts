import { type Parcel, pack, unpack } from '../acl/cbor-form.ts';
import type { Message } from '../acl/message.ts';
import { type Failure, failureReply, isComplaint, type Question } from '../acl/replies.ts';
import { formatSize } from '../base/units.ts';
import { fromSortable, sortable } from '../store/store.ts';
import type { Agent } from './agent.ts';
import { isAwaitedReply, isBounce, mayStartConversation, rememberWriter } from './contacts.ts';
import { entryOf, Mailbox, type MailEntry } from './mailbox.ts';
import { noticeIn } from './notices.ts';
import { sendBack } from './post.ts';
import type { Services } from './services.ts';
import type { StorageBudget } from './storage.ts';
import { afterStep } from './time.ts';

/** Longer failure texts would not fit the smallest profile's messages. The log has them whole. */
const MAX_FAILURE_TEXT = 600;

/** Decides what gets into mailboxes, keeps it durable until it is handled, and tells senders what did not. */
export class Mailboxes {
  #lastNumber = 0;
  #lastOfEarlierBoot = 0;

  constructor(
    private readonly services: Services,
    private readonly storage: StorageBudget,
  ) {}

  restore(agent: Agent, number: string, bytes: Uint8Array): void {
    this.#lastNumber = Math.max(this.#lastNumber, fromSortable(number));
    this.#lastOfEarlierBoot = this.#lastNumber;
    this.#add(agent, entryOf(`mail/${agent.name}/${number}`, unpack(bytes)));
  }

  /** @returns why the message may not go in, if it may not */
  refusal(agent: Agent, { message, bytes }: Parcel, isAwaited: boolean): Failure | undefined {
    const { profile } = this.services;
    const accept = agent.deployment.accept;
    if (noticeIn(message)) return undefined;
    if (
      !isAwaited &&
      !mayStartConversation(agent, accept, message.sender) &&
      !isAwaitedReply(agent, message) &&
      !isBounce(agent, message)
    ) {
      return { code: 'denied', message: `${agent.address} does not accept messages from ${message.sender}.` };
    }
    if (bytes.length > profile.message) {
      return { code: 'too-large', message: `${agent.address} takes messages of up to ${formatSize(profile.message)}.` };
    }
    const allowance = isAwaited ? 2 : 1;
    const { count = 0, bytes: held = 0 } = agent.mailbox?.usageFor(message) ?? {};
    // All that an agent can have waiting in its outbox may come back at once, each failure longer than its message.
    const isFull = isComplaint(message)
      ? held + bytes.length > 2 * profile.outbox
      : count >= profile.mailbox.count * allowance || held + bytes.length > profile.mailbox.bytes * allowance;
    return isFull ? { code: 'quota', message: `the mailbox of ${agent.address} is full. Try again later.` } : undefined;
  }

  accept(agent: Agent, parcel: Parcel): void {
    const { journal, time } = this.services;
    time.mendDeadline(parcel.message);
    const entry = entryOf(`mail/${agent.name}/${sortable(++this.#lastNumber)}`, parcel);
    journal.put(entry.key, parcel.bytes);
    if (!noticeIn(parcel.message)) rememberWriter(agent, parcel.message, journal);
    this.#add(agent, entry);
  }

  consume(agent: Agent, entry: MailEntry): void {
    if (entry.isRewritten) this.services.journal.delete(entry.key);
    else this.services.journal.retract(entry.key);
    this.storage.used -= entry.size;
    agent.mailbox?.remove(entry);
    if (agent.mailbox?.count === 0) agent.mailbox = undefined;
  }

  /** The gateway's clock has been set. */
  followStep({ mailbox }: Agent, step: number, ofEarlierBoots: number): void {
    mailbox?.changeDeadlines((entry) => {
      const number = fromSortable(entry.key.slice(entry.key.lastIndexOf('/') + 1));
      const message = afterStep(entry.message, number > this.#lastOfEarlierBoot ? step : ofEarlierBoots);
      if (!message) return false;
      entry.message = message;
      entry.isRewritten = true;
      this.services.journal.put(entry.key, pack(message).bytes);
      return true;
    });
  }

  /** Tells a sender that its message was not handled. */
  bounce(message: Message, receiver: string, failure: Failure): void {
    sendBack(this.services.post, message, receiver, failure);
  }

  fail(agent: Agent, question: Question, { code, message }: Failure): void {
    const failure = { code, message: message.slice(0, MAX_FAILURE_TEXT).toWellFormed() };
    this.services.post.send(pack(failureReply(question, agent.address, failure)));
  }

  #add(agent: Agent, entry: MailEntry): void {
    agent.mailbox ??= new Mailbox(agent.address);
    agent.mailbox.add(entry);
    this.storage.used += entry.size;
  }
}
