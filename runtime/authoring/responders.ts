import { messageOf } from './thrown.ts';
import type { Context, Message, Performative } from './types.ts';

/* The answering side of FIPA's interaction protocols. Each runs in the agent, if the agent imports it. */

type Step<State, Config, Result = unknown> = (ctx: Context<State, Config>, message: Message) => Result;

/** Handlers for one side of a protocol. A `topic` is one too. */
export interface Role<State, Config> {
  readonly on: { readonly [Name in Performative]?: Step<State, Config> };
  readonly timers?: Record<string, (ctx: Context<State, Config>) => unknown>;
  /** Ends the conversation that a `cancel` names, and says whether it had it. */
  readonly withdraw?: Step<State, Config, boolean>;
}

/** Joins roles into an agent's `on` and `timers`, and gives each `cancel` to the role that it concerns. */
export function roles<State, Config>(...all: Role<State, Config>[]): Required<Omit<Role<State, Config>, 'withdraw'>> {
  const on: Role<State, Config>['on'] = Object.assign({}, ...all.map((role) => role.on));
  const cancel: Step<State, Config> = (ctx, message) => {
    if (all.some((role) => role.withdraw?.(ctx, message))) ctx.reply(message, 'inform', { done: true });
    else if (on.cancel) on.cancel(ctx, message);
    else ctx.reply(message, 'failure', { code: 'not-found', message: 'that conversation is over.' });
  };
  return { on: { ...on, cancel }, timers: Object.assign({}, ...all.map((role) => role.timers)) };
}

export interface Work<State, Config> {
  /** Gives a reason to refuse, or nothing. */
  refuses?: Step<State, Config, string | undefined>;
  /** Its result goes back as `inform`, and a throw as `failure`. */
  perform: Step<State, Config>;
}

const MOST_OPEN = 64;

const isSameTalk = (a: Message, b: Message): boolean => a.sender === b.sender && a.conversationId === b.conversationId;

function fail(ctx: Pick<Context, 'reply'>, message: Message, code: string, why: string): void {
  ctx.reply(message, 'failure', { code, message: why });
}

function isRefused(ctx: Pick<Context, 'reply'>, message: Message, why: string | undefined): boolean {
  if (why !== undefined) ctx.reply(message, 'refuse', { code: 'denied', message: why });
  return why !== undefined;
}

/** Answers `request` (SC00026), `query-ref` or `query-if` (SC00027). Work that awaits is agreed to first. */
export function answering<State, Config>(
  act: 'request' | 'query-ref' | 'query-if',
  { refuses, perform }: Work<State, Config>,
): Role<State, Config> {
  const open = new Set<Message>();
  const serve: Step<State, Config> = async (ctx, message) => {
    if (isRefused(ctx, message, refuses?.(ctx, message))) return;
    const result = perform(ctx, message);
    if (!(result instanceof Promise)) return ctx.reply(message, 'inform', result);
    // A failed turn's cleanup is undone with it, so drop the oldest entries here.
    if (open.add(message).size > 16 * MOST_OPEN) open.delete([...open][0] as Message);
    ctx.reply(message, 'agree');
    await result.then(
      (answer) => open.delete(message) && ctx.reply(message, 'inform', answer),
      (error) => open.delete(message) && fail(ctx, message, error?.code ?? 'handler-error', String(error?.message)),
    );
  };
  return {
    on: { [act]: serve },
    withdraw(ctx, cancel) {
      const message = [...open].find((candidate) => isSameTalk(candidate, cancel));
      if (message && open.delete(message)) fail(ctx, message, 'interrupted', 'it was cancelled.');
      return message !== undefined;
    },
  };
}

/** Answers `propose` (SC00036). */
export function considering<State, Config>(accepts: Step<State, Config, boolean>): Role<State, Config> {
  return {
    on: {
      propose: (ctx, message) => ctx.reply(message, accepts(ctx, message) ? 'accept-proposal' : 'reject-proposal'),
    },
  };
}

/** Open conversations wait in the agent's state, so they outlast restarts and swaps. */
function keptIn<Item>(state: unknown, key: string): Item[] {
  const lists = state as Record<string, Item[]>;
  lists[key] ??= [];
  return lists[key];
}

function take<Item>(list: Item[], isWanted: (item: Item) => boolean): Item | undefined {
  const index = list.findIndex(isWanted);
  return index < 0 ? undefined : list.splice(index, 1)[0];
}

export interface Watch<State, Config> extends Work<State, Config> {
  holds: Step<State, Config, boolean>;
}

/** Answers `request-when` (SC00028). Call `check` whenever a condition may have come true. */
export function awaiting<State, Config>({
  refuses,
  holds,
  perform,
}: Watch<State, Config>): Role<State, Config> & { check(ctx: Context<State, Config>): void } {
  const waiting = (ctx: Context<State, Config>): Message[] => keptIn(ctx.state, 'requestsWhen');
  const deadlineOf = ({ replyBy }: Message): number => (replyBy ? Date.parse(replyBy) : Number.POSITIVE_INFINITY);

  /** A request from before the node knew the time is local, so its deadline is by the same unset clock. */
  const guessed = new WeakSet<Message>();

  /** @returns whether it is over */
  function settle(ctx: Context<State, Config>, message: Message): boolean {
    const deadline = deadlineOf(message);
    // Wait until the time is known, or the action might run past its deadline.
    if (Number.isFinite(deadline) && !ctx.isTimeKnown() && !guessed.has(message)) return false;
    try {
      if (deadline <= Date.now()) fail(ctx, message, 'expired', 'its condition did not hold by the deadline.');
      else if (holds(ctx, message)) ctx.reply(message, 'inform', perform(ctx, message));
      else return false;
    } catch (error) {
      // One bad request must not fail every turn that checks it.
      fail(ctx, message, 'handler-error', messageOf(error));
    }
    return true;
  }

  function check(ctx: Context<State, Config>): void {
    const list = waiting(ctx);
    list.push(...list.splice(0).filter((message) => !settle(ctx, message)));
    const wait = Math.min(...list.map(deadlineOf)) - Date.now();
    if (Number.isFinite(wait)) ctx.after('requestsWhen', Math.min(Math.max(1000, wait), 86_400_000));
    else ctx.cancel('requestsWhen');
  }

  return {
    check,
    timers: { requestsWhen: check },
    on: {
      'request-when'(ctx, message) {
        const why = waiting(ctx).length < MOST_OPEN ? refuses?.(ctx, message) : 'too many requests are waiting.';
        if (isRefused(ctx, message, why)) return;
        ctx.reply(message, 'agree');
        waiting(ctx).push(message);
        if (!ctx.isTimeKnown()) guessed.add(message);
        check(ctx);
      },
    },
    withdraw(ctx, cancel) {
      const message = take(waiting(ctx), (candidate) => isSameTalk(candidate, cancel));
      if (message) fail(ctx, message, 'interrupted', 'it was cancelled.');
      return message !== undefined;
    },
  };
}

export interface Bidder<State, Config> {
  /** The content of a proposal, or nothing to refuse. */
  bid: Step<State, Config>;
  /** Runs if the bid wins. Its result goes back as `inform`, and a throw as `failure`. */
  perform(ctx: Context<State, Config>, cfp: Message, bid: unknown): unknown;
  /** Milliseconds for which a bid stands after the call's deadline. The default is 60,000. */
  standsFor?: number;
}

/** Bids in a contract net (SC00029). */
export function bidding<State, Config>({
  bid,
  perform,
  standsFor = 60_000,
}: Bidder<State, Config>): Role<State, Config> {
  type Offer = { cfp: Message; content: unknown; until: number };
  const standing = (ctx: Context<State, Config>): Offer[] => {
    const list = keptIn<Offer>(ctx.state, 'bids');
    list.push(...list.splice(0).filter(({ until }) => until > Date.now()));
    return list;
  };
  const close = (ctx: Context<State, Config>, message: Message): Offer | undefined =>
    take(standing(ctx), ({ cfp }) => isSameTalk(cfp, message));
  return {
    on: {
      cfp(ctx, cfp) {
        close(ctx, cfp);
        const content = standing(ctx).length < MOST_OPEN ? bid(ctx, cfp) : undefined;
        if (isRefused(ctx, cfp, content === undefined ? 'it makes no bid.' : undefined)) return;
        standing(ctx).push({ cfp, content, until: (cfp.replyBy ? Date.parse(cfp.replyBy) : Date.now()) + standsFor });
        ctx.reply(cfp, 'propose', content);
      },
      async 'accept-proposal'(ctx, message) {
        const offer = close(ctx, message);
        if (offer) ctx.reply(message, 'inform', await perform(ctx, offer.cfp, offer.content));
        else fail(ctx, message, 'expired', 'that bid no longer stands.');
      },
      'reject-proposal': close,
    },
    withdraw: (ctx, cancel) => close(ctx, cancel) !== undefined,
  };
}
