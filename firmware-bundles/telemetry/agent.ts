import { type Context, defineAgent, type Value } from 'midge-agents';
import { type About, append, type Batch, flush, type Sample } from './batch.ts';

type State = { batch: Batch | null };
type Config = {
  /** The inputs and outputs to sample. With none named, it is all of them. */
  names: string[];
  /** Milliseconds between polls of numeric values. Anything else is recorded as it changes. */
  every: number;
  /** For a series, by how much a number must move to be recorded. */
  change: Record<string, number>;
  /** A value that has not changed is recorded again after this long. */
  heartbeat: number;
  /** With no link, samples gather for this long at most before they join the outbox, which mail may empty. */
  offline: number;
};
type Telemetry = Context<State, Config>;

const LONGEST_TEXT = 200;
const LONGEST_UNIT = 32;
const LATENESS = 10_000;
const PART_NAME = /^[\w-]{1,36}$/;

/** The last sample of each series. Not in the state, so that a poll which finds no change writes nothing to disk. */
const recorded = new Map<string, { time: number; value: Sample }>();
let isLinkUp = false;
let isRefusing = false;
let wasOff = false;

const namesOf = ({ config, io }: Telemetry): string[] => (config.names.length > 0 ? config.names : io.names('read'));

function aboutOf({ config, io }: Telemetry, series: string): About {
  // A device that runs 0.1.0 has no `ctx.io.unit`.
  const unit = series.includes('.') ? undefined : io.unit?.(series);
  // A heartbeat waits for the next poll, and a busy device may be late with that.
  const holds = config.heartbeat + 2 * config.every + LATENESS;
  return { ...(unit && { unit: unit.slice(0, LONGEST_UNIT).toWellFormed() }), holds, resumes: wasOff };
}

function record(ctx: Telemetry, series: string, value: Sample): void {
  const last = recorded.get(series);
  const now = Date.now();
  const moved =
    typeof value === 'number' && typeof last?.value === 'number'
      ? value !== last.value && Math.abs(value - last.value) >= (ctx.config.change[series] ?? 0) - 1e-9
      : value !== last?.value;
  if (last && !moved && Math.abs(now - last.time) < ctx.config.heartbeat) return;
  // The gateway keeps one sample of a series for each millisecond.
  const time = last && last.time >= now && last.time < now + 1000 ? last.time + 1 : now;
  const hasRoom = append(ctx, series, time, value, last ? undefined : aboutOf(ctx, series));
  if (hasRoom) recorded.set(series, { time, value });
  else if (!isRefusing) console.warn('the outbox is full, so new samples are not kept.');
  isRefusing = !hasRoom;
}

/** An object, such as a GPS fix, makes a series of each of its fields. A failed input leaves a gap in them all. */
function recordAll(ctx: Telemetry, name: string, value: Value): void {
  const isCompound = typeof value === 'object' && value !== null;
  const parts = new Map<string, Value | undefined>();
  for (const series of recorded.keys()) if (series === name || series.startsWith(`${name}.`)) parts.set(series, null);
  if (isCompound) {
    for (const [key, part] of Object.entries(value).slice(0, 32))
      if (PART_NAME.test(key)) parts.set(`${name}.${key}`, part);
  } else if (value !== null || parts.size === 0) parts.set(name, value);
  for (const [series, part = null] of parts) {
    if (typeof part === 'string') record(ctx, series, part.slice(0, LONGEST_TEXT).toWellFormed());
    else if (typeof part !== 'object' || part === null) record(ctx, series, part);
  }
}

function sampleAll(ctx: Telemetry): void {
  for (const name of namesOf(ctx)) recordAll(ctx, name, sampleOf(ctx, name));
  sendIfDue(ctx);
}

function sampleOf(ctx: Telemetry, name: string): Value {
  try {
    return ctx.io.read(name);
  } catch {
    return null;
  }
}

function sendIfDue(ctx: Telemetry): void {
  const { batch } = ctx.state;
  if (batch && (isLinkUp || Math.abs(Date.now() - batch.began) >= ctx.config.offline)) flush(ctx);
}

function checkConfig({ config, io }: Telemetry): void {
  const { names, change, every, heartbeat, offline, ...unknown } = config;
  const [typo] = Object.keys(unknown);
  if (typo) throw new Error(`config has no setting "${typo}".`);
  for (const [key, span] of Object.entries({ every, heartbeat, offline }))
    if (typeof span !== 'number' || span < 100) throw new Error(`config.${key} must be milliseconds, from 100.`);
  if (change?.constructor !== Object || Object.values(change).some((amount) => typeof amount !== 'number'))
    throw new Error('config.change must give a number for each name, as in { "temperature": 0.2 }.');
  if (!Array.isArray(names)) throw new Error('config.names must be a list.');
  const present = io.names('read');
  const missing = [...names, ...Object.keys(change).map((series) => series.split('.')[0] as string)].find(
    (name) => !present.includes(name),
  );
  if (missing !== undefined) throw new Error(`this device has no input "${missing}".`);
  if (present.length === 0) throw new Error('this device has no inputs or outputs.');
}

export default defineAgent<State, Config>({
  state: { batch: null },

  start(ctx, { reason }) {
    checkConfig(ctx);
    wasOff = reason !== 'swap';
    const { batch } = ctx.state;
    // The device may have restarted since, with its clock wrong in another way.
    if (batch?.clock === 'guess' && reason !== 'swap') batch.clock = 'unsure';
    ctx.every('sample', ctx.config.every);
    sampleAll(ctx);
  },

  // Whatever runs next, if anything does, these samples still arrive.
  stop: flush,

  link(ctx, { up }) {
    isLinkUp = up;
    sendIfDue(ctx);
  },

  timers: { sample: sampleAll },

  inputs: {
    '*'(ctx, { name, value = null }) {
      const isSampled = typeof value === 'number' || (typeof value === 'object' && value !== null);
      if (isSampled || !namesOf(ctx).includes(name)) return;
      recordAll(ctx, name, value);
      sendIfDue(ctx);
    },
  },

  actions: {
    read: (ctx) => Object.fromEntries(namesOf(ctx).map((name) => [name, sampleOf(ctx, name)])),
  },
});
