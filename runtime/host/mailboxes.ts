import { type Parcel, pack, unpack } from '../acl/cbor-form.ts';
import type { Message } from '../acl/message.ts';
import { quotaFor } from '../acl/quota.ts';
import { type Failure, failureReply, isComplaint, type Question } from '../acl/replies.ts';
import { formatSize } from '../base/units.ts';
import { DurableQueue, numberOf, type Ticket } from '../store/durable-queue.ts';
import type { Agent } from './agent.ts';
import { isAwaitedReply, isBounce, mayStartConversation, rememberWriter } from './contacts.ts';
import { Mailbox, type MailEntry } from './mailbox.ts';
import { noticeIn } from './notices.ts';
import { sendBack } from './post.ts';
import type { Services } from './services.ts';
import type { StorageBudget } from './storage.ts';
import { MAIL } from './tables.ts';
import { afterStep } from './time.ts';

/** Longer failure texts would not fit the smallest profile's messages. The log has them whole. */
const MAX_FAILURE_TEXT = 600;

/** Decides what gets into mailboxes, keeps it durable until it is handled, and tells senders of refusals. */
export class Mailboxes {
  readonly #queue: DurableQueue<Uint8Array>;
  #lastOfEarlierBoot = 0;

  constructor(
    private readonly services: Services,
    private readonly storage: StorageBudget,
  ) {
    this.#queue = new DurableQueue(services.journal, MAIL);
  }

  /** Mail for which `ownerOf` finds no agent is deleted. */
  async restore(ownerOf: (name: string) => Agent | undefined): Promise<void> {
    for await (const { ticket, owner, item } of this.#queue.replay()) {
      const agent = ownerOf(owner);
      if (agent) this.#add(agent, ticket, unpack(item));
      else this.#queue.remove(ticket);
    }
    this.#lastOfEarlierBoot = this.#queue.last;
  }

  /** @returns why the message may not go in, if it may not */
  refusal(agent: Agent, { message, bytes }: Parcel, isAwaited: boolean): Failure | undefined {
    const { profile } = this.services;
    if (noticeIn(message)) return this.storage.mailRefusal(bytes.length);
    const isExpected = isAwaited || mayStartConversation(agent, message.sender);
    if (!isExpected && !isAwaitedReply(agent, message) && !isBounce(agent, message)) {
      return { code: 'denied', message: `${agent.address} does not accept messages from ${message.sender}.` };
    }
    if (bytes.length > profile.message) {
      return { code: 'too-large', message: `${agent.address} takes messages of up to ${formatSize(profile.message)}.` };
    }
    const allowance = isAwaited ? 2 : 1;
    const { count = 0, bytes: held = 0 } = agent.mailbox?.usageFor(message) ?? {};
    // All that an agent can have waiting in its outbox may come back at once, each failure longer than its message.
    const isFull = isComplaint(message)
      ? held + bytes.length > quotaFor(message, profile.outbox)
      : count >= profile.mailbox.count * allowance || held + bytes.length > profile.mailbox.bytes * allowance;
    if (isFull) return { code: 'quota', message: `the mailbox of ${agent.address} is full. Try again later.` };
    return this.storage.mailRefusal(bytes.length);
  }

  accept(agent: Agent, parcel: Parcel): void {
    const { journal, time } = this.services;
    time.mendDeadline(parcel.message);
    this.#add(agent, this.#queue.push(parcel.bytes, agent.name), parcel);
    if (!noticeIn(parcel.message)) rememberWriter(agent, parcel.message, journal);
  }

  consume(agent: Agent, entry: MailEntry): void {
    this.#queue.remove(entry.ticket, entry.isRewritten);
    this.storage.used -= entry.size;
    agent.mailbox?.remove(entry);
    if (agent.mailbox?.count === 0) agent.mailbox = undefined;
  }

  /** Moves the deadlines of waiting mail after a step of the gateway's clock. */
  followStep({ mailbox }: Agent, step: number, ofEarlierBoots: number): void {
    mailbox?.changeDeadlines((entry) => {
      const isOfThisBoot = numberOf(entry.ticket) > this.#lastOfEarlierBoot;
      const message = afterStep(entry.message, isOfThisBoot ? step : ofEarlierBoots);
      if (!message) return false;
      entry.message = message;
      entry.isRewritten = true;
      this.#queue.replace(entry.ticket, pack(message).bytes);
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

  #add(agent: Agent, ticket: Ticket, { message, bytes }: Parcel): void {
    agent.mailbox ??= new Mailbox(agent.address);
    agent.mailbox.add({ ticket, message, size: bytes.length });
    this.storage.used += bytes.length;
  }
}
