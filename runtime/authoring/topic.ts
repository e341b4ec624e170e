import type { Answerable, Context, Message } from './types.ts';

/* The publisher's side of FIPA's subscribe protocol (SC00035). It runs in the agent, if the agent imports it. */

/** The content of a `subscribe`. With none, updates come on change, until cancelled. */
export interface Terms {
  /** Milliseconds between updates, from 1,000. */
  readonly every?: number;
  /** Whether a change is sent at once. The default is yes, unless there is an interval. */
  readonly onChange?: boolean;
  /** Milliseconds since 1970, or ISO 8601 with a zone. */
  readonly until?: number | string;
}

interface Subscription {
  readonly asker: Answerable;
  readonly every: number | undefined;
  readonly onChange: boolean;
  readonly until: number | undefined;
  /** When its interval next comes round. */
  due: number | undefined;
  /** An update is to go as soon as it can. */
  isOwed: boolean;
}

/** Where a topic keeps its subscribers. It adds this to the agent's state by itself. */
type Kept = { subscriptions?: Subscription[] };

export interface TopicOptions<State, Config> {
  /** The content of an update. */
  read(ctx: Context<State, Config>): unknown;
  /** Narrows `accept`. It is asked again before each update. */
  allows?(ctx: Context<State, Config>, subscriber: string): boolean;
}

export interface Topic<State, Config> {
  /** Spread these into the agent's own `on` and `timers`. */
  readonly on: Record<'subscribe' | 'cancel' | 'failure', (ctx: Context<State, Config>, message: Message) => void>;
  readonly timers: Record<'publish', (ctx: Context<State, Config>) => void>;
  /** Call it when what `read` gives has changed. */
  changed(ctx: Context<State, Config>): void;
}

const SHORTEST_INTERVAL = 1000;
const LONGEST_INTERVAL = 31_536_000_000;
/** One turn can send only so much. The rest go in the next. */
const UPDATES_A_TURN = 64;
const RETRY_WHEN_FULL = 60_000;

/** Something that others can subscribe to. Subscriptions are part of the state, so they outlast restarts and swaps. */
export function topic<State extends object, Config = unknown>(
  options: TopicOptions<State, Config>,
): Topic<State, Config> {
  type Ctx = Context<State, Config>;

  const all = (ctx: Ctx): Subscription[] => (ctx.state as Kept).subscriptions ?? [];

  function drop(ctx: Ctx, isOver: (subscription: Subscription) => boolean): void {
    (ctx.state as Kept).subscriptions = all(ctx).filter((subscription) => !isOver(subscription));
  }

  /** @returns false if the outbox is full */
  function send(ctx: Ctx, subscription: Subscription, content: unknown): boolean {
    try {
      ctx.reply(subscription.asker, 'inform', content);
    } catch (error) {
      const { code } = error as { code?: string };
      if (code === 'quota') return false;
      if (code !== 'denied') throw error;
      console.warn(`dropped a subscription: ${(error as Error).message}`);
      drop(ctx, (other) => other === subscription);
    }
    subscription.isOwed = false;
    return true;
  }

  function publish(ctx: Ctx): void {
    const now = Date.now();
    drop(ctx, ({ asker, until }) => hasPassed(ctx, until) || options.allows?.(ctx, asker.sender) === false);
    let wait = Number.POSITIVE_INFINITY;
    for (const subscription of all(ctx)) wait = Math.min(wait, keepBeat(subscription, now));
    const owed = all(ctx).filter(({ isOwed }) => isOwed);
    if (owed.length > 0) {
      const content = options.read(ctx);
      const hadRoom = owed.slice(0, UPDATES_A_TURN).every((subscription) => send(ctx, subscription, content));
      if (!hadRoom) wait = RETRY_WHEN_FULL;
      else if (owed.length > UPDATES_A_TURN) wait = 0;
    }
    // A timer that repeats, so that one failed turn does not end every subscription.
    if (Number.isFinite(wait)) ctx.every('publish', Math.max(1, wait));
    else ctx.cancel('publish');
  }

  return {
    on: {
      subscribe(ctx, message) {
        const refuse = (code: string, why: string): void => ctx.reply(message, 'refuse', { code, message: why });
        if (options.allows?.(ctx, message.sender) === false)
          return refuse('denied', `${ctx.self} does not publish to ${message.sender}.`);
        const subscription = subscriptionFor(message);
        if (typeof subscription === 'string') return refuse('bad-input', subscription);
        if (hasPassed(ctx, subscription.until)) return refuse('expired', '"until" has passed.');
        drop(ctx, ({ asker }) => asker.sender === message.sender && asker.conversationId === message.conversationId);
        all(ctx).push(subscription);
        ctx.reply(message, 'agree');
        publish(ctx);
      },
      cancel(ctx, message) {
        const { sender, conversationId } = message;
        drop(
          ctx,
          ({ asker }) => asker.sender === sender && (!conversationId || asker.conversationId === conversationId),
        );
        ctx.reply(message, 'inform', { done: true });
        publish(ctx);
      },
      failure(ctx, { sender, conversationId, content }) {
        const code = (content as { code?: unknown } | undefined)?.code;
        if (code !== 'not-found' && code !== 'denied') return;
        drop(
          ctx,
          ({ asker }) => (asker.replyTo ?? [asker.sender]).includes(sender) && asker.conversationId === conversationId,
        );
      },
    },
    timers: { publish },
    changed(ctx) {
      for (const subscription of all(ctx)) subscription.isOwed ||= subscription.onChange;
      publish(ctx);
    },
  };
}

function hasPassed(ctx: Pick<Context, 'isTimeKnown'>, until: number | undefined): boolean {
  return until !== undefined && until <= Date.now() && ctx.isTimeKnown();
}

/** Notes an update as owed if its interval has come round. @returns the milliseconds until it next does */
function keepBeat(subscription: Subscription, now: number): number {
  const { every, due = now } = subscription;
  if (every === undefined) return Number.POSITIVE_INFINITY;
  // If it is more than an interval away, the clock has gone back.
  if (due > now && due <= now + every) return due - now;
  const wait = every - (Math.max(0, now - due) % every);
  subscription.isOwed = true;
  subscription.due = now + wait;
  return wait;
}

/** @returns what is wrong with its terms, if anything is */
function subscriptionFor(message: Message): Subscription | string {
  const { sender, replyTo, replyWith, conversationId, protocol, ontology, priority, content } = message;
  const terms = (content ?? {}) as Terms;
  const { every, onChange = every === undefined, until: end, ...unknown } = terms;
  if (terms.constructor !== Object || Object.keys(unknown).length > 0)
    return 'the content of a subscribe must be { every?, onChange?, until? }.';
  if (every !== undefined && !(Number.isInteger(every) && every >= SHORTEST_INTERVAL && every <= LONGEST_INTERVAL))
    return '"every" must be whole milliseconds, from a second to a year.';
  if (onChange !== true && (onChange !== false || every === undefined))
    return '"onChange" must be true, or false with an interval.';
  const until = typeof end === 'string' && /T.*(Z|[+-]\d\d:\d\d)$/.test(end) ? Date.parse(end) : end;
  if (until !== undefined && (typeof until !== 'number' || Number.isNaN(until)))
    return '"until" must be milliseconds since 1970, or a time with a zone.';
  const asker = { sender, replyTo, replyWith, conversationId, protocol, ontology, priority };
  return { asker, every, onChange, until, due: undefined, isOwed: true };
}
