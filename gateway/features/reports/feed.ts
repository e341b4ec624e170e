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

const READERS = defineTable<[position: number, conversationId: string | null]>('report-reader');
const ONTOLOGY = 'midge-reports';
/** An agent gets no more while this much waits in its mailbox, so that a flood of reports overflows nothing. */
const MAILBOX = { messages: 256, bytes: 1 * MiB };
const RETRY_AFTER = 1000;

interface Reader {
  /** The last change that it has been sent. */
  position: number;
  conversationId: string | null;
  readonly ended: AbortController;
}

export const isAboutFeed = ({ performative, ontology }: Message): boolean =>
  ontology === ONTOLOGY && (performative === 'subscribe' || performative === 'cancel');

/** Sends each new or corrected report, once and in order, to the gateway's own agents that have subscribed. */
export class Feed {
  readonly #readers = new Map<string, Reader>();

  constructor(
    private readonly node: Node,
    private readonly store: ReportStore,
  ) {
    node.host.onStatus(({ name, phase }) => phase === 'concluded' && this.#remove(name));
  }

  async restore(): Promise<void> {
    for await (const [name, row] of READERS.scan(this.node.services.journal)) this.#add(name, ...row);
  }

  receive(message: Message): void {
    const { sender, performative, conversationId = null } = message;
    const name = nameOf(sender);
    if (nodeOf(sender) !== GATEWAY) throw new MidgeError('denied', "only the gateway's own agents may follow reports.");
    const answer = (performative: Performative, content?: Value): void =>
      this.node.services.post.send(pack(replyTo(message, GATEWAY_OPERATOR, performative, content)));
    // An agent subscribes at each start, and must not miss what came while it was stopped.
    const position = this.#readers.get(name)?.position ?? this.store.lastChange;
    this.#remove(name);
    if (performative === 'cancel') answer('inform', { done: true });
    else {
      answer('agree');
      this.#save(name, this.#add(name, position, conversationId));
    }
  }

  close(): void {
    for (const { ended } of this.#readers.values()) ended.abort();
  }

  #add(name: string, position: number, conversationId: string | null): Reader {
    const reader = { position, conversationId, ended: new AbortController() };
    this.#readers.set(name, reader);
    void this.#keepServing(name, reader);
    return reader;
  }

  #remove(name: string): void {
    this.#readers.get(name)?.ended.abort();
    if (this.#readers.delete(name)) READERS.delete(this.node.services.journal, name);
  }

  #save(name: string, reader: Reader): void {
    READERS.putLazy(this.node.services.journal, name, () => [reader.position, reader.conversationId]);
  }

  /** A store that fails may well work again, and the reader then goes on from where it was. */
  async #keepServing(name: string, reader: Reader): Promise<void> {
    const { signal } = reader.ended;
    for (let failedAt: number | undefined; !signal.aborted; ) {
      await this.#serve(name, reader).catch((error) => {
        if (failedAt !== reader.position && !signal.aborted)
          this.node.notice(`reports for ${name} wait, and are tried again: ${messageOf(error)}`, 'error');
        failedAt = reader.position;
        return this.store.updated.until(() => false, RETRY_AFTER, signal);
      });
    }
  }

  async #serve(name: string, reader: Reader): Promise<void> {
    const { store, node } = this;
    const { signal } = reader.ended;
    for (;;) {
      await store.updated.until(() => store.lastChange > reader.position, Number.POSITIVE_INFINITY, signal);
      while (!signal.aborted && !node.host.hasRoom(name, MAILBOX.messages, MAILBOX.bytes)) await node.host.progress();
      if (signal.aborted) return;
      const next = Math.max(reader.position + 1, store.erasedThrough);
      const [[, entry] = []] = await store.log.entries(next - 1, next);
      if (signal.aborted) return;
      if (entry && setsLatestVersion(entry)) {
        const conversationId = reader.conversationId ?? undefined;
        const subscription = {
          sender: `${name}@${GATEWAY}`,
          protocol: 'fipa-subscribe',
          ontology: ONTOLOGY,
          conversationId,
        };
        const report = { number: entry.number, ...entry.version };
        node.services.post.send(pack(replyTo(subscription, GATEWAY_OPERATOR, 'inform', report)));
      }
      reader.position = next;
      this.#save(name, reader);
    }
  }
}
