import type { Context } from 'midge-agents';
import { type Config, relayNamed } from './config.ts';
import { clockTimeAt, openingOf } from './schedule.ts';

/** Schedule windows that a command, an interlock or the device has overridden. Later windows apply as usual. */
export type Override = {
  /** Null until the time is known, and then set to the windows that are open. */
  windows: string[] | null;
  outlastsRestart: boolean;
};

type Relays = Context<{ overrides: Record<string, Override> }, Config>;

/** Each relay's open windows. There are none while the time is unknown. */
export function openWindowsByRelay(ctx: Relays, moment = Date.now()): Record<string, string[]> {
  const { schedule, zone } = ctx.config;
  const open: Record<string, string[]> = {};
  if (schedule.length === 0 || !ctx.isTimeKnown()) return open;
  const clockTime = clockTimeAt(ctx, zone, moment);
  for (const window of schedule) {
    const opening = openingOf(window, clockTime);
    if (!opening) continue;
    const relay = relayNamed(ctx, window.relay);
    open[relay] = [...(open[relay] ?? []), opening];
  }
  return open;
}

export function override(ctx: Relays, relay: string, outlastsRestart: boolean): void {
  if (ctx.config.schedule.length === 0) return;
  const windows = ctx.isTimeKnown() ? (openWindowsByRelay(ctx)[relay] ?? []) : null;
  ctx.state.overrides[relay] = { windows, outlastsRestart };
}

/** The relays that the schedule wants on now. */
export function scheduledRelays(ctx: Relays): string[] {
  const { overrides } = ctx.state;
  const open = openWindowsByRelay(ctx);
  if (ctx.isTimeKnown()) for (const [relay, entry] of Object.entries(overrides)) entry.windows ??= open[relay] ?? [];
  return Object.keys(open).filter((relay) => open[relay]?.some((name) => !overrides[relay]?.windows?.includes(name)));
}
