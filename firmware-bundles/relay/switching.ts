import { alert, type Context } from 'midge-agents';
import type { Config } from './config.ts';

/** A reason for a relay to be on. */
export type Run = {
  by: 'command' | 'pulse' | 'schedule';
  /** When it began, or for a schedule, should have. */
  since: number;
  /** In milliseconds. A command has none. */
  length: number | null;
  /** `resuming` is a schedule's run from before a restart, which needs the right time to go on. */
  stage: 'resuming' | 'waiting' | 'switched' | 'on';
};

export type State = { runs: Record<string, Run> };
export type Relays = Context<State, Config>;

/** When each relay was last seen to go off. After a start, that may have been a moment ago. */
export const wentOff: Record<string, number> = {};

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
  ctx.cancel(`pulse:${relay}`);
}

/** It takes over from any other run, with no break if that one has the relay on. */
export function startRun(ctx: Relays, relay: string, fields: Omit<Run, 'stage'>): Run {
  const earlier = ctx.state.runs[relay];
  const run: Run = { ...fields, stage: 'waiting' };
  endRun(ctx, relay);
  ctx.state.runs[relay] = run;
  if (earlier && isDriven(earlier)) drive(ctx, relay, run, earlier.stage);
  switchAll(ctx);
  return run;
}

/** Moves each run on as far as it may go, and writes every relay. */
export function switchAll(ctx: Relays): void {
  const { runs } = ctx.state;
  for (const [relay, run] of Object.entries(runs)) {
    const interlock = openInterlockOf(ctx, relay);
    if (run.stage === 'resuming' && ctx.isTimeKnown()) run.stage = 'waiting';
    if (run.stage === 'resuming') continue;
    if (run.stage === 'waiting' && run.by === 'schedule' && Date.now() >= run.since + Number(run.length))
      endRun(ctx, relay);
    else if (interlock) {
      endRun(ctx, relay);
      tell(ctx, `${relay} is off, since ${interlock} is open or cannot be read.`);
    } else if (run.stage === 'waiting' && isClear(ctx, relay)) drive(ctx, relay, run, 'switched');
  }
  for (const relay of ctx.io.names('write')) ctx.io.write(relay, isDriven(runs[relay]));
}

/** The relay itself must be seen to be off too, or news of its last run's end would be taken for this one's. */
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
