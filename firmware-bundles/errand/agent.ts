import { type Context, defineAgent } from 'midge-agents';

type Sighting = { key: string; value: string };
type State = { prefix: string | null; minutes: number; seen: Sighting[]; missed: number };
type Ctx = Context<State>;

const MOST_SIGHTINGS = 20;
const LONGEST_VALUE = 100;
const RETRY = 60_000;

const homeOf = (ctx: Ctx): string => ctx.self.slice(ctx.self.indexOf('@') + 1);

function tell(ctx: Ctx, text: string): void {
  ctx.send({ performative: 'inform', receivers: [`ops@${homeOf(ctx)}`], content: { text } });
}

/** Moving with no link would freeze the agent, and its form, until the link returns. */
let isOnline = false;

function setOut(ctx: Ctx): void {
  if (isOnline && ctx.state.prefix !== null && ctx.here() === homeOf(ctx)) ctx.moveTo('gateway');
}

function watch(ctx: Ctx): void {
  if (ctx.state.prefix !== null) ctx.space.watch(ctx.state.prefix);
}

function report(ctx: Ctx): void {
  const { prefix, seen, missed } = ctx.state;
  const lines = [...seen.map(({ key, value }) => `${key}: ${value}`), ...(missed > 0 ? ['There was more.'] : [])];
  tell(ctx, lines.join('\n') || `Nothing new under ${prefix}.`);
  ctx.cancel('goHome');
  ctx.state = { prefix: null, minutes: 0, seen: [], missed: 0 };
}

export default defineAgent({
  state: { prefix: null, minutes: 0, seen: [], missed: 0 } as State,

  forms: {
    watch: {
      title: 'Watch while I am away',
      fields: {
        prefix: { type: 'text', label: 'Keys that start with', required: true, max: 60 },
        minutes: { type: 'number', label: 'For how long', unit: 'min', required: true, min: 1, max: 1440 },
      },
    },
  },

  submit(ctx, { values: { prefix, minutes } }) {
    if (ctx.state.prefix !== null) throw new Error(`It is busy with ${ctx.state.prefix}.`);
    if (/[^!-~]/.test(prefix)) throw new Error('A key has no spaces and no accents.');
    Object.assign(ctx.state, { prefix, minutes });
    setOut(ctx);
  },

  link(ctx, { up }) {
    isOnline = up;
    setOut(ctx);
  },

  arrive(ctx) {
    if (ctx.state.prefix === null) return;
    if (ctx.here() === homeOf(ctx)) return report(ctx);
    watch(ctx);
    ctx.after('goHome', ctx.state.minutes * 60_000);
  },

  spaceChanged(ctx, { key, change }) {
    const { seen } = ctx.state;
    const value = change === 'put' ? ctx.space.get(key) : undefined;
    if (change === 'many' || (value !== undefined && seen.length >= MOST_SIGHTINGS)) ctx.state.missed++;
    else if (value !== undefined)
      seen.push({ key, value: JSON.stringify(value).slice(0, LONGEST_VALUE).toWellFormed() });
  },

  timers: {
    // While the phone is offline this fails at once, and the watch goes on.
    goHome(ctx) {
      ctx.after('goHome', RETRY);
      ctx.moveTo(homeOf(ctx));
    },
  },

  moveFailed(ctx, { message }) {
    if (ctx.here() !== homeOf(ctx)) return watch(ctx);
    tell(ctx, `The errand could not set out: ${message}`);
    ctx.state.prefix = null;
  },
});
