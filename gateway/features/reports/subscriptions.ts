import { GATEWAY, GATEWAY_OPERATOR, nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import { pack } from '../../../runtime/acl/cbor-form.ts';
import type { Message, Performative } from '../../../runtime/acl/message.ts';
import { replyTo } from '../../../runtime/acl/replies.ts';
import { MidgeError, messageOf } from '../../../runtime/base/errors.ts';
import { MiB } from '../../../runtime/base/units.ts';
import type { Value } from '../../../runtime/encoding/value.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { defineTable } from '../../../runtime/store/table.ts';
import { setsLatestVersion } from './records.ts';
import type { ReportStore } from './report-store.ts';

const SUBSCRIBERS = defineTable<[position: number, conversationId: string | null]>('report-reader');
const ONTOLOGY = 'midge-reports';
/** An agent gets no more while this much waits in its mailbox, so that a flood of reports overflows nothing. */
const MAILBOX = { messages: 256, bytes: 1 * MiB };
const RETRY_AFTER = 1000;

interface Subscriber {
  /** The last change that it has been sent. */
  position: number;
  readonly conversationId: string | null;
  readonly ended: AbortController;
}

export const isAboutSubscription = ({ performative, ontology }: Message): boolean =>
  ontology === ONTOLOGY && (performative === 'subscribe' || performative === 'cancel');

/** Sends each new or corrected report, once and in order, to the gateway's own agents that have subscribed. */
export class Subscriptions {
  readonly #subscribers = new Map<string, Subscriber>();

  constructor(
    private readonly node: Node,
    private readonly store: ReportStore,
  ) {
    node.host.onStatus(({ name, phase }) => phase === 'concluded' && this.#remove(name));
  }

  async restore(): Promise<void> {
    for await (const [name, row] of SUBSCRIBERS.scan(this.node.services.journal)) this.#add(name, ...row);
  }

  receive(message: Message): void {
    const { sender, performative, conversationId = null } = message;
    const name = nameOf(sender);
    if (nodeOf(sender) !== GATEWAY) throw new MidgeError('denied', "only the gateway's own agents may follow reports.");
    const answer = (performative: Performative, content?: Value): void =>
      this.node.services.post.send(pack(replyTo(message, GATEWAY_OPERATOR, performative, content)));
    // An agent subscribes at each start, and must not miss what came while it was stopped.
    const position = this.#subscribers.get(name)?.position ?? this.store.lastChange;
    this.#remove(name);
    if (performative === 'cancel') answer('inform', { done: true });
    else {
      answer('agree');
      this.#save(name, this.#add(name, position, conversationId));
    }
  }

  close(): void {
    for (const { ended } of this.#subscribers.values()) ended.abort();
  }

  #add(name: string, position: number, conversationId: string | null): Subscriber {
    const subscriber = { position, conversationId, ended: new AbortController() };
    this.#subscribers.set(name, subscriber);
    void this.#keepServing(name, subscriber);
    return subscriber;
  }

  #remove(name: string): void {
    this.#subscribers.get(name)?.ended.abort();
    if (this.#subscribers.delete(name)) SUBSCRIBERS.delete(this.node.services.journal, name);
  }

  #save(name: string, subscriber: Subscriber): void {
    SUBSCRIBERS.putLazy(this.node.services.journal, name, () => [subscriber.position, subscriber.conversationId]);
  }

  /** Retries after a failure of the store, from where the subscriber was. */
  async #keepServing(name: string, subscriber: Subscriber): Promise<void> {
    const { signal } = subscriber.ended;
    for (let failedAt: number | undefined; !signal.aborted; ) {
      await this.#serve(name, subscriber).catch((error) => {
        if (failedAt !== subscriber.position && !signal.aborted)
          this.node.notice(`reports for ${name} wait, and are tried again: ${messageOf(error)}`, 'error');
        failedAt = subscriber.position;
        return this.store.updated.until(() => false, RETRY_AFTER, signal);
      });
    }
  }

  async #serve(name: string, subscriber: Subscriber): Promise<void> {
    const { store, node } = this;
    const { signal } = subscriber.ended;
    const conversationId = subscriber.conversationId ?? undefined;
    const request = { sender: `${name}@${GATEWAY}`, protocol: 'fipa-subscribe', ontology: ONTOLOGY, conversationId };
    for (;;) {
      await store.updated.until(() => store.lastChange > subscriber.position, Number.POSITIVE_INFINITY, signal);
      while (!signal.aborted && !node.host.hasRoom(name, MAILBOX.messages, MAILBOX.bytes)) await node.host.progress();
      if (signal.aborted) return;
      const next = Math.max(subscriber.position + 1, store.erasedThrough);
      const [[, entry] = []] = await store.log.entries(next - 1, next);
      if (signal.aborted) return;
      if (entry && setsLatestVersion(entry)) {
        const report = { number: entry.number, ...entry.version };
        node.services.post.send(pack(replyTo(request, GATEWAY_OPERATOR, 'inform', report)));
      }
      subscriber.position = next;
      this.#save(name, subscriber);
    }
  }
}
