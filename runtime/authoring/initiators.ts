import type { Context, Message, Performative, RequestOptions } from './types.ts';

/* The asking side of FIPA's interaction protocols. Each runs in the agent, if the agent imports it. */

type Asker = Pick<Context, 'request' | 'send' | 'reply'>;

/** `timeout` is the deadline. Give a `conversationId` of your own to be able to `cancel`. */
export type AskOptions = Pick<RequestOptions, 'timeout' | 'conversationId' | 'language' | 'ontology' | 'priority'>;

export const newConversation = (): string => `c${Date.now().toString(36)}${Math.random().toString(36).slice(2, 10)}`;

const opening = (performative: Performative, protocol: string, options: AskOptions = {}): RequestOptions => ({
  ...options,
  conversationId: options.conversationId ?? newConversation(),
  performative,
  protocol,
});

/** SC00026. */
export function request<Result>(ctx: Asker, to: string, action: unknown, options?: AskOptions): Promise<Result> {
  return ctx.request(to, action, opening('request', 'fipa-request', options));
}

/** SC00027: asks for something. */
export function query<Result>(ctx: Asker, to: string, reference: unknown, options?: AskOptions): Promise<Result> {
  return ctx.request(to, reference, opening('query-ref', 'fipa-query', options));
}

/** SC00027: asks whether something is so. */
export function queryIf<Result>(ctx: Asker, to: string, proposition: unknown, options?: AskOptions): Promise<Result> {
  return ctx.request(to, proposition, opening('query-if', 'fipa-query', options));
}

/** SC00028. The content holds the action and its condition. Past the deadline, the action does not run. */
export function requestWhen<Result>(ctx: Asker, to: string, content: unknown, options?: AskOptions): Promise<Result> {
  return ctx.request(to, content, opening('request-when', 'fipa-request-when', options));
}

/** SC00036. Resolves with whether the proposal was accepted. */
export async function propose(ctx: Asker, to: string, proposal: unknown, options?: AskOptions): Promise<boolean> {
  const terms = { ...opening('propose', 'fipa-propose', options), whole: true };
  return (await ctx.request<Message>(to, proposal, terms)).performative === 'accept-proposal';
}

/** SC00035. Updates come to `on.inform`, and a refusal to `on.refuse`, with the `conversationId` that this returns. */
export function subscribe(ctx: Asker, to: string, content?: unknown, options?: Omit<AskOptions, 'timeout'>): string {
  const fields = opening('subscribe', 'fipa-subscribe', options);
  ctx.send({ ...fields, performative: 'subscribe', receivers: [to], content });
  return fields.conversationId as string;
}

/** Ends a conversation of any protocol. Resolves once the other side has, and rejects if it could not. */
export async function cancel(ctx: Asker, to: string, conversationId: string, options?: RequestOptions): Promise<void> {
  await ctx.request(to, undefined, { ...options, performative: 'cancel', conversationId });
}

export interface Award<Result> {
  readonly proposal: Message;
  /** What the winner answered, unless there is an `error`. */
  readonly result?: Result;
  readonly error?: Error;
}

export interface ContractOptions extends AskOptions {
  /** Picks the winners. `timeout` is how long bids are waited for, and those that miss it are left out. */
  choose(proposals: Message[]): Message | Message[] | undefined;
  /** Milliseconds for the winners to do the work. The default is 30,000. */
  workTimeout?: number;
}

/** SC00029. Resolves with one award for each winner. */
export async function contractNet<Result>(
  ctx: Asker,
  bidders: readonly string[],
  task: unknown,
  { choose, workTimeout, ...options }: ContractOptions,
): Promise<Award<Result>[]> {
  const call = opening('cfp', 'fipa-contract-net', options);
  const answers = await Promise.all(
    bidders.map((bidder) => ctx.request<Message>(bidder, task, { ...call, whole: true }).catch(() => undefined)),
  );
  const proposals = answers.filter((answer): answer is Message => answer?.performative === 'propose');
  const winners = [choose([...proposals]) ?? []].flat();
  for (const proposal of proposals) if (!winners.includes(proposal)) ctx.reply(proposal, 'reject-proposal');
  const award = (proposal: Message): Promise<Award<Result>> => {
    const acceptance = {
      performative: 'accept-proposal',
      inReplyTo: proposal.replyWith,
      timeout: workTimeout,
    } as const;
    return ctx.request<Result>(proposal.sender, task, { ...call, ...acceptance }).then(
      (result) => ({ proposal, result }),
      (error: Error) => ({ proposal, error }),
    );
  };
  return Promise.all(winners.map(award));
}

/** Use as `on.propose`, which gets the bids that arrive after their deadline. */
export const rejectLate = (ctx: Asker, proposal: Message): void => ctx.reply(proposal, 'reject-proposal', '(late)');
