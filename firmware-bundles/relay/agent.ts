import { defineAgent } from 'midge-agents';
import { type Config, checkConfig, relayNamed } from './config.ts';
import { openWindowsByRelay, override } from './overrides.ts';
import { DAY, MINUTE } from './schedule.ts';
import {
  endRun,
  openInterlockOf,
  type Relays,
  type Run,
  rivalsOf,
  type State,
  sampleOf,
  startRun,
  startUp,
  switchAll,
  tell,
  wentOff,
  written,
} from './switching.ts';

type Named = { relay?: unknown };
type Status = { relay: string; on: unknown; by: Run['by'] | null };

/** Under a minute, so that no window's edge is passed unseen. It also puts right a relay that was switched by hand. */
const HOLD_EVERY = 30_000;
const START_UP_TIME = MINUTE;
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
  const run = startRun(ctx, relay, by, length);
  // A restart drops an `on`, and the schedule takes over again. A pulse must leave the relay off.
  override(ctx, relay, by === 'pulse');
  switchAll(ctx);
  if (await switched(ctx, () => runs[relay]?.stage === 'on')) return { relay, on: true, by };
  // Keep it from coming on later. Awaiting commits that change, which the throw would otherwise undo.
  if (runs[relay] === run) endRun(ctx, relay);
  switchAll(ctx);
  await new Promise((resolve) => setTimeout(resolve));
  throw new Error(`${relay} was not seen to come on, and this command is dropped. \`midge io\` may say why.`);
}

/** The device has forced a relay off, as it does at its longest on-time and as it shuts down, or has lost touch with it. */
function lose(ctx: Relays, relay: string, run: Run, isForcedOff: boolean): void {
  if (isForcedOff) {
    endRun(ctx, relay);
    if (run.by === 'schedule') override(ctx, relay, false);
  } else if (run.by === 'schedule') {
    run.stage = 'switched';
  } else {
    endRun(ctx, relay);
    tell(ctx, `${relay} could not be reached, so its ${run.by} is dropped, and it will be off when it is back.`);
  }
}

/** Windows open and close on the minute. A timer is set only for a minute at which one does, to spare the disk. */
function hold(ctx: Relays): void {
  const now = Date.now();
  const wait = MINUTE - (now % MINUTE);
  const [present, next] = [now, now + wait].map((moment) => JSON.stringify(openWindowsByRelay(ctx, moment)));
  if (present !== next) ctx.after('edge', wait);
  written.clear();
  switchAll(ctx);
}

export default defineAgent<State, Config>({
  state: { runs: {}, overrides: {} },

  // In 1.0.0, a command that was running had taken over from any open window.
  upgrade({ runs, overrides }) {
    const commanded = Object.entries(runs).filter(([, { by }]) => by !== 'schedule');
    const taken = commanded.map(([relay, { by }]) => [relay, { windows: null, outlastsRestart: by === 'pulse' }]);
    return { runs, overrides: overrides ?? Object.fromEntries(taken) };
  },

  start(ctx, { reason }) {
    checkConfig(ctx);
    const { runs, overrides } = ctx.state;
    const relays = ctx.io.names('write');
    const isHandover = reason === 'swap' || reason === 'rollback';
    for (const relay of relays) wentOff[relay] = Date.now();
    for (const [relay, run] of Object.entries(runs)) {
      // A command or a pulse is never begun again: nobody may be expecting it any more.
      if (!isHandover || !relays.includes(relay) || sampleOf(ctx, relay) !== true) endRun(ctx, relay);
      else if (run.by === 'pulse')
        ctx.after(`pulse:${relay}`, Math.max(0, run.since + Number(run.length) - Date.now()));
    }
    for (const [relay, { outlastsRestart }] of Object.entries(overrides))
      if (!isHandover && !outlastsRestart) delete overrides[relay];
    startUp.isOver = false;
    ctx.after('started', START_UP_TIME);
    ctx.every('hold', HOLD_EVERY);
    hold(ctx);
  },

  // The device learns the time when the link comes up.
  link: hold,

  inputs: {
    '*'(ctx, { name, value }) {
      const run = ctx.state.runs[name];
      if (value === false) wentOff[name] = Date.now();
      if (value === true && run?.stage === 'switched') run.stage = 'on';
      if (value !== true && run?.stage === 'on') lose(ctx, name, run, value === false);
      switchAll(ctx);
      for (const watcher of [...watchers]) watcher();
    },
  },

  timers: {
    hold,
    edge: hold,
    pause: switchAll,

    pulse(ctx, { name }) {
      endRun(ctx, name.slice('pulse:'.length));
      switchAll(ctx);
    },

    started(ctx) {
      startUp.isOver = true;
      if (ctx.config.schedule.length > 0 && !ctx.isTimeKnown())
        tell(ctx, 'The schedule switches nothing on while the time is not known.');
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
      override(ctx, relay, true);
      switchAll(ctx);
      if (await switched(ctx, () => sampleOf(ctx, relay) === false)) return statusOf(ctx, relay);
      throw new Error(`${relay} was not seen to go off. The device keeps trying; \`midge io\` may say why.`);
    },

    status: (ctx) => ctx.io.names('write').map((relay) => statusOf(ctx, relay)),
  },
});
