import { defineAgent, type Tick } from 'midge-agents';
import { type Config, checkConfig, DAY, lengthOf, relayNamed, type Window } from './config.ts';
import {
  endRun,
  openInterlockOf,
  type Relays,
  type Run,
  rivalsOf,
  type State,
  sampleOf,
  startRun,
  switchAll,
  tell,
  wentOff,
} from './switching.ts';

type Named = { relay?: unknown };
type Status = { relay: string; on: unknown; by: Run['by'] | null };

/** Events do the work. This finds that the time has been learnt, and puts right a relay that was switched by hand. */
const HOLD_EVERY = 30_000;
const TIME_TO_SWITCH = 6000;

/** Commands that are waiting to see their relay switch. */
const watchers = new Set<() => void>();

const statusOf = (ctx: Relays, relay: string): Status => ({
  relay,
  on: sampleOf(ctx, relay),
  by: ctx.state.runs[relay]?.by ?? null,
});

function switched(ctx: Relays, isDone: () => boolean): Promise<boolean> | boolean {
  if (isDone()) return true;
  return new Promise((resolve) => {
    const finish = (hasSwitched: boolean): void => {
      watchers.delete(watcher);
      clearTimeout(timeout);
      resolve(hasSwitched);
    };
    const watcher = (): unknown => isDone() && finish(true);
    const timeout = setTimeout(finish, TIME_TO_SWITCH + ctx.config.pause, false);
    watchers.add(watcher);
  });
}

/** Answers only once the relay is on. If the device dies before that, the sender hears `interrupted`. */
async function begin(ctx: Relays, relay: string, by: Run['by'], length: number | null): Promise<Status> {
  const { runs } = ctx.state;
  const interlock = openInterlockOf(ctx, relay);
  const rival = rivalsOf(ctx, relay).find((other) => runs[other]);
  if (interlock) throw new Error(`${relay} stays off, since ${interlock} is open or cannot be read.`);
  if (rival) throw new Error(`${relay} stays off while ${rival} is on.`);
  const run = startRun(ctx, relay, { by, since: Date.now(), length });
  if (await switched(ctx, () => runs[relay]?.stage === 'on')) return { relay, on: true, by };
  // It must not come on by itself later. The wait commits that, which the throw would undo.
  if (runs[relay] === run) endRun(ctx, relay);
  switchAll(ctx);
  await new Promise((resolve) => setTimeout(resolve));
  throw new Error(`${relay} was not seen to come on, and this command is dropped. \`midge io\` may say why.`);
}

/** A timer's name holds its window's place in the schedule. One from an earlier schedule goes. */
function windowOf(ctx: Relays, { name }: Tick): Window | undefined {
  const window = ctx.config.schedule[Number(name.split(':')[1])];
  if (!window) ctx.cancel(name);
  return window;
}

export default defineAgent<State, Config>({
  state: { runs: {} },

  start(ctx, { reason }) {
    checkConfig(ctx);
    const { schedule, zone } = ctx.config;
    const relays = ctx.io.names('write');
    for (const relay of relays) wentOff[relay] = Date.now();
    for (const [relay, run] of Object.entries(ctx.state.runs)) {
      const goesOn = (reason === 'swap' || reason === 'rollback') && sampleOf(ctx, relay) === true;
      const isScheduled = run.by === 'schedule' && schedule.some((window) => relayNamed(ctx, window.relay) === relay);
      // A command or a pulse is never begun again: nobody may be expecting it any more.
      if (!relays.includes(relay) || !(run.by === 'schedule' ? isScheduled : goesOn)) endRun(ctx, relay);
      else if (!goesOn) run.stage = 'resuming';
      else if (run.by === 'pulse')
        ctx.after(`pulse:${relay}`, Math.max(0, run.since + Number(run.length) - Date.now()));
    }
    for (const [index, { on, off }] of schedule.entries()) {
      ctx.at(`on:${index}`, on, zone);
      ctx.at(`off:${index}`, off, zone);
    }
    ctx.every('hold', HOLD_EVERY);
    switchAll(ctx);
  },

  inputs: {
    '*'(ctx, { name, value }) {
      const run = ctx.state.runs[name];
      if (value === false) wentOff[name] = Date.now();
      if (value === true && run?.stage === 'switched') run.stage = 'on';
      // The device has forced it off, as it does at its longest on-time, or has lost touch with it.
      if (value !== true && run?.stage === 'on') endRun(ctx, name);
      switchAll(ctx);
      for (const watcher of [...watchers]) watcher();
    },
  },

  timers: {
    hold: switchAll,
    pause: switchAll,

    pulse(ctx, { name }) {
      endRun(ctx, name.slice('pulse:'.length));
      switchAll(ctx);
    },

    on(ctx, tick) {
      const window = windowOf(ctx, tick);
      if (!window) return;
      const relay = relayNamed(ctx, window.relay);
      const [late, length] = [tick.late % DAY, lengthOf(window)];
      if (!ctx.isTimeKnown()) return tell(ctx, `${relay} was not switched on at ${window.on}: the time is not known.`);
      if (late < length) startRun(ctx, relay, { by: 'schedule', since: Date.now() - late, length });
    },

    off(ctx, tick) {
      const window = windowOf(ctx, tick);
      const relay = window && relayNamed(ctx, window.relay);
      const run = relay && ctx.state.runs[relay];
      // After a restart, yesterday's end may come after today's beginning.
      if (run && run.by === 'schedule' && run.since < Date.now() - tick.late - 1000) endRun(ctx, relay);
      switchAll(ctx);
    },
  },

  actions: {
    on: (ctx, { relay }: Named) => begin(ctx, relayNamed(ctx, relay), 'command', null),

    pulse(ctx, { relay, seconds }: Named & { seconds: unknown }) {
      if (typeof seconds !== 'number' || seconds < 0.05 || seconds * 1000 > DAY)
        throw new Error('"seconds" must be a number from 0.05 to 86400.');
      return begin(ctx, relayNamed(ctx, relay), 'pulse', Math.round(seconds * 1000));
    },

    async off(ctx, args: Named) {
      const relay = relayNamed(ctx, args.relay);
      endRun(ctx, relay);
      switchAll(ctx);
      if (await switched(ctx, () => sampleOf(ctx, relay) === false)) return statusOf(ctx, relay);
      throw new Error(`${relay} was not seen to go off. The device keeps trying; \`midge io\` may say why.`);
    },

    status: (ctx) => ctx.io.names('write').map((relay) => statusOf(ctx, relay)),
  },
});
