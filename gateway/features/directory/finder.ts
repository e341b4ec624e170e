import * as v from 'valibot';
import { addressOf, isAddress } from '../../../runtime/acl/address.ts';
import { pack } from '../../../runtime/acl/cbor-form.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { failureReply, replyTo } from '../../../runtime/acl/replies.ts';
import { checked } from '../../../runtime/base/checking.ts';
import type { Cancel } from '../../../runtime/base/clock.ts';
import { MidgeError, quote } from '../../../runtime/base/errors.ts';
import { SERVICE_FIELDS } from '../../../runtime/bundle/services.ts';
import { toHex } from '../../../runtime/encoding/bytes.ts';
import { isObject, type Value, type ValueObject } from '../../../runtime/encoding/value.ts';
import { type Frame, isFrame, writeSl } from '../../../runtime/fipa/sl.ts';
import type { Services } from '../../../runtime/host/services.ts';
import { count } from '../../../runtime/node/api/route.ts';
import type { Entry } from '../fipa-platform/catalog.ts';
import { agentIn, countTerms, membersOf, serviceFrame, servicesIn } from '../fipa-platform/descriptions.ts';
import { DF, DF_ADDRESS, type Platform } from '../fipa-platform/platform.ts';
import { expressionIn, MANAGEMENT, MAX_RESULTS, MAX_TERMS, type Search } from './management.ts';

const QUERY = v.strictObject({
  ...v.partial(v.object(SERVICE_FIELDS)).entries,
  platform: v.optional(v.string()),
  limit: v.optional(count(MAX_RESULTS), 20),
});
const REMOTE_TIMEOUT = 60_000;
const MAX_REMOTE_SEARCHES = 1024;

/** Answers `ctx.find`, so that an agent needs no SL. For another platform, it asks that platform's DF. */
export class Finder {
  readonly #remoteSearches = new Map<string, { readonly question: Message; readonly cancel: Cancel }>();

  constructor(
    private readonly services: Services,
    private readonly platform: Platform,
    private readonly search: Search,
  ) {}

  find(question: Message, { action, args = {} }: ValueObject): void {
    try {
      if (action !== 'find') throw new MidgeError('not-found', `df has no action ${quote(action)}. It has "find".`);
      const { platform, limit, ...service } = checked(QUERY, args, 'a search');
      const template = { $: 'df-agent-description', services: ['set', serviceFrame(service)] };
      if (countTerms(template) > MAX_TERMS.template) throw new MidgeError('too-large', 'the search lists too much.');
      if (platform !== undefined) this.#searchRemotely(question, addressOf(DF, platform), template, limit);
      else this.#answer(question, this.search(template, question.sender, limit));
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      this.#send(failureReply(question, DF_ADDRESS, error));
    }
  }

  /** @returns whether it was another DF's answer */
  takeRemoteAnswer(answer: Message): boolean {
    const { sender, inReplyTo, performative, content } = answer;
    const thread = `${sender} ${inReplyTo}`;
    const { question, cancel } = this.#remoteSearches.get(thread) ?? {};
    if (!question || performative === 'agree') return question !== undefined;
    this.#remoteSearches.delete(thread);
    cancel?.();
    const results = performative === 'inform' ? membersOf(expressionIn(answer))[1] : undefined;
    if (results === undefined) {
      const message = `${sender} answered with ${performative}: ${quote(isObject(content) ? content.message : content)}`;
      this.#send(failureReply(question, DF_ADDRESS, { code: 'unreachable', message }));
      return true;
    }
    const entries = membersOf(results)
      .filter(isFrame)
      .flatMap((description) => {
        const name = agentIn(description.name);
        return isAddress(name) ? [{ agent: this.platform.inward(name), description }] : [];
      });
    this.#answer(question, entries);
    return true;
  }

  close(): void {
    for (const { cancel } of this.#remoteSearches.values()) cancel();
  }

  #searchRemotely(question: Message, df: string, template: Frame, limit: number): void {
    const { clock, time, randomBytes } = this.services;
    if (this.platform.isForeign(question.sender) || !this.platform.isForeign(df))
      throw new MidgeError('not-found', `${quote(df)} is on no peer of this gateway's bridge.`);
    if (this.#remoteSearches.size >= MAX_REMOTE_SEARCHES)
      throw new MidgeError('quota', 'too many searches are under way.');
    const id = `find-${toHex(randomBytes(8))}`;
    const thread = `${df} ${id}`;
    const cancel = clock.after(REMOTE_TIMEOUT, () => {
      this.#remoteSearches.delete(thread);
      this.#send(failureReply(question, DF_ADDRESS, { code: 'timeout', message: `${df} did not answer.` }));
    });
    this.#remoteSearches.set(thread, { question, cancel });
    const search = ['search', template, { $: 'search-constraints', 'max-results': limit }];
    this.#send({
      performative: 'request',
      sender: DF_ADDRESS,
      receivers: [df],
      content: writeSl([['action', this.platform.identifierOf(df), search]]),
      ...MANAGEMENT,
      conversationId: id,
      replyWith: id,
      replyBy: new Date(time.deadlineNow() + REMOTE_TIMEOUT).toISOString(),
    });
  }

  #answer(question: Message, entries: readonly Entry[]): void {
    const found = entries.map(({ agent, description }) => ({ agent, services: servicesIn(description) }));
    const answer = pack(replyTo(question, DF_ADDRESS, 'inform', found as Value));
    const message = `the ${found.length} results do not fit in one message. Give a lower "limit".`;
    if (answer.bytes.length <= this.platform.largestMessageTo(question.sender)) this.services.post.send(answer);
    else this.#send(failureReply(question, DF_ADDRESS, { code: 'too-large', message }));
  }

  #send(message: Message): void {
    this.services.post.send(pack(message));
  }
}
