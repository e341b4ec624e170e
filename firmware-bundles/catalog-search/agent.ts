import {
  type Answerable,
  type Context,
  checkQuery,
  defineAgent,
  itinerary,
  type Message,
  type Query,
} from 'midge-agents';
import { type Edit, edit, type Fields, type Match, search } from './catalog.ts';

type Config = { nodes: string[]; administrators: string[]; mostMatches: number };
type Job = { asker: Answerable; nodes: string[]; query?: Query; edit?: Edit };
type State = { jobs: Job[]; matches: Match[]; total: number };
type Ctx = Context<State, Config>;

const MOST_WAITING = 16;
const MOST_NODES = 32;
const EDITS = ['add', 'change', 'delete'];

const round = itinerary<State, Config>({
  visit(ctx) {
    const { state, config } = ctx;
    const job = state.jobs[0] as Job;
    if (job.query) state.total += search(ctx, job.query, state.matches, config.mostMatches);
    else edit(ctx, job.edit as Edit);
  },

  done(ctx, skipped) {
    const { jobs, matches, total } = ctx.state;
    const { asker, query } = jobs.shift() as Job;
    const [problem] = skipped;
    if (query) answer(ctx, asker, { matches, total, skipped });
    else if (problem) ctx.reply(asker, 'failure', { code: problem.code, message: problem.message });
    else ctx.reply(asker, 'inform', { done: true });
    Object.assign(ctx.state, { matches: [], total: 0 });
    if (jobs[0]) round.begin(ctx, jobs[0].nodes);
  },
});

/** With as many of the matches as one message holds. `total` tells how many there were. */
function answer(ctx: Ctx, asker: Answerable, result: { matches: Match[]; total: number; skipped: unknown }): void {
  try {
    ctx.reply(asker, 'inform', result);
  } catch (error) {
    if ((error as { code?: string }).code !== 'too-large' || result.matches.length === 0) throw error;
    answer(ctx, asker, { ...result, matches: result.matches.slice(0, result.matches.length >> 1) });
  }
}

function jobFor({ config }: Ctx, { content, ...asker }: Message): Job {
  const { action, args } = Object(content);
  const { query, nodes = config.nodes, node, id, record = {} } = Object(args);
  const { replyBy: _, ...lasting } = asker;
  if (action === 'search') {
    if (!Array.isArray(nodes) || nodes.length === 0 || nodes.length > MOST_NODES)
      throw new Error(`"nodes" must list from 1 to ${MOST_NODES} nodes, here or in the config.`);
    return { asker: lasting, nodes: [...new Set(nodes)], query: checkQuery(query) };
  }
  if (!EDITS.includes(action)) throw new Error(`the actions are search, ${EDITS.join(', ')}.`);
  if (typeof id !== 'string' || id === '' || record?.constructor !== Object)
    throw new Error(`${action} takes { node, id${action === 'delete' ? '' : ', record'} }.`);
  return { asker: lasting, nodes: [node], edit: { action, id, record: record as Fields } };
}

export default defineAgent({
  state: { jobs: [], matches: [], total: 0 } as State,
  config: {} as Config,
  ...round.hooks,
  timers: round.timers,

  on: {
    // These are not `actions`, whose answers would go at the end of the turn: each waits for its journey.
    request(ctx, message) {
      const refuse = (code: string, why: string): void => ctx.reply(message, 'refuse', { code, message: why });
      const job = jobFor(ctx, message);
      if (job.edit && !ctx.config.administrators.includes(message.sender))
        return refuse(
          'denied',
          `only administrators may ${job.edit.action} records, and ${message.sender} is not one.`,
        );
      if (ctx.state.jobs.length >= MOST_WAITING)
        return refuse('quota', `${MOST_WAITING} requests are waiting. Try again later.`);
      if (job.nodes.some((node) => typeof node !== 'string' || !/^[a-z0-9][\w-]{0,62}$/i.test(node)))
        return refuse('bad-input', 'each node must be given by its name.');
      if (ctx.state.jobs.push(job) === 1) round.begin(ctx, job.nodes);
    },
  },
});
