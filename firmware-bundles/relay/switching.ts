import { alert, type Context } from 'midge-agents';
import type { Config } from './config.ts';
import { type Override, override, scheduledRelays } from './overrides.ts';

/** A reason for a relay to be on. */
export type Run = {
  by: 'command' | 'pulse' | 'schedule';
  since: number;
  /** In milliseconds. Only a pulse has one. */
  length: number | null;
  stage: 'waiting' | 'switched' | 'on';
};

export type State = { runs: Record<string, Run>; overrides: Record<string, Override> };
export type Relays = Context<State, Config>;

/** When each relay was last seen to go off. After a start, that may have been a moment ago. */
export const wentOff: Record<string, number> = {};

/** What each relay was last told, so that a change to one sends nothing to the others. */
export const written = new Map<string, boolean>();

/** For a while after a start, the time and the inputs may still be on their way. */
export const startUp = { isOver: false };

export function sampleOf(ctx: Relays, name: string): unknown {
  try {
    return ctx.io.read(name);
  } catch {
    return null;
  }
}

export const rivalsOf = ({ config }: Relays, relay: string): string[] =>
  config.exclusive.flatMap((group) => (group.includes(relay) ? group.filter((other) => other !== relay) : []));

/** An interlock that cannot be read is open. */
export function openInterlockOf(ctx: Relays, relay: string): string | undefined {
  const input = ctx.config.interlocks[relay];
  return input !== undefined && sampleOf(ctx, input) !== true ? input : undefined;
}

const isDriven = (run: Run | undefined): boolean => run?.stage === 'switched' || run?.stage === 'on';

export function endRun(ctx: Relays, relay: string): void {
  delete ctx.state.runs[relay];
  written.delete(relay);
  ctx.cancel(`pulse:${relay}`);
}

/** It takes over from any other run, with no break if that one has the relay on. */
export function startRun(ctx: Relays, relay: string, by: Run['by'], length: number | null = null): Run {
  const earlier = ctx.state.runs[relay];
  const run: Run = { by, since: Date.now(), length, stage: 'waiting' };
  endRun(ctx, relay);
  ctx.state.runs[relay] = run;
  if (earlier && isDriven(earlier)) drive(ctx, relay, run, earlier.stage);
  return run;
}

/** Follows the schedule, moves each run on as far as it may go, and writes the relays that change. */
export function switchAll(ctx: Relays): void {
  const { runs } = ctx.state;
  followSchedule(ctx);
  for (const [relay, run] of Object.entries(runs)) {
    const interlock = openInterlockOf(ctx, relay);
    if (!interlock) {
      if (run.stage === 'waiting' && isClear(ctx, relay)) drive(ctx, relay, run, 'switched');
    } else if (!mayWaitFor(ctx, interlock, run)) {
      endRun(ctx, relay);
      override(ctx, relay, true);
      tell(ctx, `${relay} is off, since ${interlock} is open or cannot be read.`);
    }
  }
  for (const relay of ctx.io.names('write')) {
    const isOn = isDriven(runs[relay]);
    if (written.get(relay) !== isOn) ctx.io.write(relay, isOn);
    written.set(relay, isOn);
  }
}

function followSchedule(ctx: Relays): void {
  const { runs } = ctx.state;
  const wanted = scheduledRelays(ctx);
  for (const [relay, { by }] of Object.entries(runs))
    if (by === 'schedule' && !wanted.includes(relay)) endRun(ctx, relay);
  for (const relay of wanted) if (runs[relay]?.by !== 'schedule') startRun(ctx, relay, 'schedule');
}

/** After a restart, do not give up an open window while an interlock has yet to report its first value. */
const mayWaitFor = (ctx: Relays, interlock: string, { by, stage }: Run): boolean =>
  !startUp.isOver && by === 'schedule' && stage === 'waiting' && sampleOf(ctx, interlock) === null;

/** The relay itself must be seen to be off too, or the end of its last run would be mistaken for the end of this one. */
function isClear(ctx: Relays, relay: string): boolean {
  const { pause } = ctx.config;
  const rivals = rivalsOf(ctx, relay);
  if ([relay, ...rivals].some((name) => isDriven(ctx.state.runs[name]) || sampleOf(ctx, name) !== false)) return false;
  // Not for longer than the pause, even if the clock has just been put back.
  const left = Math.max(0, ...rivals.map((rival) => (wentOff[rival] ?? 0) + pause - Date.now()));
  if (left === 0 || left > pause) return true;
  ctx.after('pause', left);
  return false;
}

function drive(ctx: Relays, relay: string, run: Run, stage: Run['stage']): void {
  run.stage = stage;
  if (run.by !== 'pulse') return;
  run.since = Date.now();
  ctx.after(`pulse:${relay}`, Number(run.length));
}

/** A full outbox must not undo the turn that switches a relay off. */
export function tell(ctx: Relays, text: string): void {
  try {
    alert(ctx, text);
  } catch {
    console.warn(text);
  }
}
