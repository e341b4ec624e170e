import { pack } from '../../../runtime/acl/cbor-form.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { isObject } from '../../../runtime/encoding/value.ts';
import type { Frame, Term } from '../../../runtime/fipa/sl.ts';
import type { Services } from '../../../runtime/host/services.ts';
import { RECORD } from '../../../runtime/store/codec.ts';
import { defineTable } from '../../../runtime/store/table.ts';
import type { Entry } from '../fipa-platform/catalog.ts';
import { frameIn, membersOf } from '../fipa-platform/descriptions.ts';
import { DF_ADDRESS, type Platform } from '../fipa-platform/platform.ts';
import { AgentTable } from './agent-table.ts';
import {
  callIn,
  checkTerms,
  Exception,
  isFound,
  MAX_RESULTS,
  notUnderstood,
  requestIn,
  type Search,
  slReply,
} from './management.ts';

type Row = { readonly agent: string; readonly message: Message };
type Query = { readonly reference: Term; readonly template: Frame };

const SUBSCRIPTIONS = defineTable<Row & { id: string }>('df-subscription', { codec: RECORD });

/** The DF's subscribers. As in JADE, there is no `agree`, and an agent that has gone is shown with no services. */
export class Subscriptions {
  readonly #table: AgentTable<Row>;
  readonly #queries = new WeakMap<Message, Query | undefined>();

  constructor(
    private readonly services: Services,
    private readonly platform: Platform,
  ) {
    this.#table = new AgentTable(services.journal, SUBSCRIPTIONS);
  }

  restore(isKept: (agent: string) => boolean): Promise<void> {
    return this.#table.restore(isKept);
  }

  add(message: Message, search: Search): void {
    const query = this.#queryIn(message);
    try {
      if (!query) throw notUnderstood();
      checkTerms(query.template, 'template');
      // Do not store `params`: nothing reads them, and they could be far larger than the rest.
      const { params: _, ...kept } = message;
      this.#table.set(idOf(message), { agent: message.sender, message: kept });
    } catch (error) {
      if (!(error instanceof Exception)) throw error;
      this.services.post.send(pack(slReply(message, DF_ADDRESS, error.performative, [error.proposition])));
      return;
    }
    const found = search(query.template, message.sender, MAX_RESULTS).map(({ description }) => description);
    if (found.length > 0) this.#inform(message, query, found);
  }

  /** A `cancel` ends a subscription, and so does a failure to deliver to its subscriber. */
  end(message: Message): void {
    const { performative, content } = message;
    const isGone = isObject(content) && (content.code === 'not-found' || content.code === 'denied');
    if ((performative === 'cancel' || isGone) && this.#table.rows.has(idOf(message))) this.#table.delete(idOf(message));
  }

  notify(before: Entry | undefined, after: Entry | undefined): void {
    for (const { agent, message } of [...this.#table.rows.values()]) {
      const query = this.#queryIn(message) as Query;
      const isShown = (entry: Entry | undefined): entry is Entry =>
        entry !== undefined && isFound(entry, query.template, agent, this.platform);
      if (isShown(after)) this.#inform(message, query, [after.description]);
      else if (isShown(before))
        this.#inform(message, query, [{ $: before.description.$, name: before.description.name }]);
    }
  }

  #inform(subscription: Message, query: Query, descriptions: readonly Frame[]): void {
    const content = [['=', query.reference, ['sequence', ...descriptions]]];
    const news = pack(slReply(subscription, DF_ADDRESS, 'inform', content));
    if (descriptions.length === 1 || news.bytes.length <= this.platform.largestMessageTo(subscription.sender))
      this.services.post.send(news);
    else for (const description of descriptions) this.#inform(subscription, query, [description]);
  }

  /** Reads `(iota ?x (result (action DF (search TEMPLATE CONSTRAINTS)) ?x))`. */
  #queryIn(message: Message): Query | undefined {
    if (!this.#queries.has(message)) {
      const reference = requestIn(message);
      const call = callIn(membersOf(membersOf(reference)[1])[0]);
      const template = call?.name === 'search' ? frameIn(call.args[0], 'df-agent-description') : undefined;
      this.#queries.set(message, template && { reference: reference as Term, template });
    }
    return this.#queries.get(message);
  }
}

const idOf = ({ sender, conversationId = '' }: Message): string => `${sender} ${conversationId}`;
