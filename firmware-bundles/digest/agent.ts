import {
  type Answerable,
  type Context,
  checkQuery,
  defineAgent,
  type Message,
  matches,
  type Query,
} from 'midge-agents';

type Config = { lookEverySeconds: number; batchSize: number; batchMinutes: number };
type Document = { name: string; size: number; modifiedAt: number; text: string };
type Page = { documents: Document[]; mark: string; hasMore: boolean };
type Subscription = { id: number; asker: Answerable; query: Query; waiting: Document[] };
type State = { mark: string | null; lastId: number; subscriptions: Subscription[] };
type Ctx = Context<State, Config>;

const MOST_SUBSCRIPTIONS = 32;
const LARGEST_BATCH = 50;
const SENT_CHARACTERS = 1000;

const timerOf = ({ id }: Subscription): string => `send:${id}`;

function send(ctx: Ctx, subscription: Subscription): void {
  ctx.reply(subscription.asker, 'inform', { documents: subscription.waiting.splice(0) });
  ctx.cancel(timerOf(subscription));
}

function offer(ctx: Ctx, subscription: Subscription, document: Document): void {
  const { batchSize, batchMinutes } = ctx.config;
  if (!matches(subscription.query, document)) return;
  const count = subscription.waiting.push({
    ...document,
    text: document.text.slice(0, SENT_CHARACTERS).toWellFormed(),
  });
  if (count >= Math.min(batchSize, LARGEST_BATCH)) send(ctx, subscription);
  // It repeats until the batch has gone, so a full outbox only delays it.
  else if (count === 1) ctx.every(timerOf(subscription), batchMinutes * 60_000);
}

/** The mark moves in the turn that files its documents, so none is missed or sent twice. */
async function look(ctx: Ctx): Promise<void> {
  for (let hasMore = true; hasMore; ) {
    const after = ctx.state.mark;
    const page = await ctx.io.call<Page>('documents', { after });
    if (ctx.state.mark !== after) return;
    for (const document of page.documents)
      for (const subscription of ctx.state.subscriptions) offer(ctx, subscription, document);
    ctx.state.mark = page.mark;
    hasMore = page.hasMore;
  }
}

/** Ends a sender's subscriptions: that of one conversation, or all. */
function drop(ctx: Ctx, { sender, conversationId }: Message, isExact: boolean): Subscription[] {
  const isMeant = ({ asker }: Subscription): boolean =>
    asker.sender === sender && (asker.conversationId === conversationId || (!isExact && conversationId === undefined));
  const dropped = ctx.state.subscriptions.filter(isMeant);
  for (const subscription of dropped) ctx.cancel(timerOf(subscription));
  ctx.state.subscriptions = ctx.state.subscriptions.filter((subscription) => !isMeant(subscription));
  return dropped;
}

export default defineAgent({
  state: { mark: null, lastId: 0, subscriptions: [] } as State,
  config: {} as Config,

  start(ctx) {
    ctx.every('look', ctx.config.lookEverySeconds * 1000);
    return look(ctx);
  },

  timers: {
    look,
    send(ctx, { name }) {
      const subscription = ctx.state.subscriptions.find((one) => timerOf(one) === name);
      if (subscription) send(ctx, subscription);
    },
  },

  on: {
    subscribe(ctx, message) {
      const { content, replyBy: _, ...asker } = message;
      // Content that comes by mail may be JSON in a string.
      const query = checkQuery(typeof content === 'string' ? JSON.parse(content) : content);
      const waiting = drop(ctx, message, true).flatMap((old) => old.waiting);
      if (ctx.state.subscriptions.length >= MOST_SUBSCRIPTIONS)
        return ctx.reply(message, 'refuse', {
          code: 'quota',
          message: `it has its ${MOST_SUBSCRIPTIONS} subscribers.`,
        });
      const subscription = { id: ++ctx.state.lastId, asker, query, waiting };
      ctx.state.subscriptions.push(subscription);
      ctx.reply(message, 'agree');
      if (waiting.length > 0) send(ctx, subscription);
    },

    cancel(ctx, message) {
      for (const subscription of drop(ctx, message, false))
        if (subscription.waiting.length > 0) send(ctx, subscription);
      ctx.reply(message, 'inform', { done: true });
    },

    failure(ctx, message) {
      if (['not-found', 'denied'].includes(Object(message.content).code)) drop(ctx, message, true);
    },
  },
});
