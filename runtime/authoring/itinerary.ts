import { messageOf } from './thrown.ts';
import type { Arrival, Context, MoveFailure } from './types.ts';

/* A round of nodes. It runs in the agent, if the agent imports it. */

export interface Skipped {
  readonly node: string;
  readonly code: string;
  readonly message: string;
}

interface Round {
  readonly stops: string[];
  readonly origin: string;
  readonly skipped: Skipped[];
}

/** Where an itinerary keeps its place. It adds this to the agent's state by itself. */
type Kept = { itinerary?: Round };

export interface ItineraryOptions<State, Config> {
  /** The work at each stop. If it throws, that stop counts as skipped. */
  visit(ctx: Context<State, Config>, node: string): void;
  /** Runs back where the round began. */
  done(ctx: Context<State, Config>, skipped: readonly Skipped[]): void;
  /** How many milliseconds each stop has to get ready. The default is 60,000. */
  readonly timeout?: number;
}

export interface Itinerary<State, Config> {
  /** Spread these into the agent itself. */
  readonly hooks: {
    arrive(ctx: Context<State, Config>, arrival: Arrival): void;
    moveFailed(ctx: Context<State, Config>, failure: MoveFailure): void;
  };
  /** Spread these into the agent's own `timers`. */
  readonly timers: Record<'itinerary', (ctx: Context<State, Config>) => void>;
  begin(ctx: Context<State, Config>, stops: readonly string[]): void;
  isUnderWay(ctx: Context<State, Config>): boolean;
}

const RETRY_GOING_BACK = 30_000;

/** Visits nodes in turn, passing over those that are dead or refuse, and comes back. It outlasts restarts and swaps. */
export function itinerary<State extends object, Config = unknown>(
  options: ItineraryOptions<State, Config>,
): Itinerary<State, Config> {
  type Ctx = Context<State, Config>;

  const roundOf = (ctx: Ctx): Round | undefined => (ctx.state as Kept).itinerary;

  function skip({ stops, skipped }: Round, cause: unknown): void {
    const code = String((cause as { code?: unknown } | null)?.code ?? 'handler-error');
    skipped.push({ node: stops.shift() as string, code, message: messageOf(cause) });
  }

  function goOn(ctx: Ctx): void {
    const round = roundOf(ctx);
    if (!round) return;
    const here = ctx.here();
    while (round.stops[0] === here) {
      try {
        options.visit(ctx, here);
        round.stops.shift();
      } catch (error) {
        skip(round, error);
      }
    }
    const next = round.stops[0] ?? round.origin;
    if (next === here) finish(ctx, round);
    else ctx.moveTo(next, { timeout: options.timeout });
  }

  function finish(ctx: Ctx, round: Round): void {
    ctx.cancel('itinerary');
    (ctx.state as Kept).itinerary = undefined;
    options.done(ctx, round.skipped);
  }

  return {
    hooks: {
      arrive(ctx, { reason }) {
        const round = roundOf(ctx);
        if (round && (reason === 'recall' || reason === 'expiry')) {
          while (round.stops.length > 0)
            skip(round, { code: 'interrupted', message: `it was brought home by its ${reason}.` });
          Object.assign(round, { origin: ctx.here() });
        }
        goOn(ctx);
      },
      moveFailed(ctx, failure) {
        const round = roundOf(ctx);
        if (!round || failure.copy || round.stops[0] !== failure.to) return;
        skip(round, failure);
        goOn(ctx);
      },
    },
    timers: {
      // The agent has not left: the move back failed, or a visit ran out of time or memory and was undone.
      itinerary(ctx) {
        const round = roundOf(ctx);
        if (round?.stops[0] === ctx.here()) skip(round, { message: 'the visit failed. See its log.' });
        goOn(ctx);
      },
    },
    begin(ctx, stops) {
      if (roundOf(ctx)) throw new Error('an itinerary is under way already.');
      if (
        !Array.isArray(stops) ||
        stops.some((stop) => typeof stop !== 'string' || !/^[a-z0-9][\w-]{0,62}$/i.test(stop))
      )
        throw new Error('the stops must be a list of names of nodes.');
      (ctx.state as Kept).itinerary = { stops: [...stops], origin: ctx.here(), skipped: [] };
      ctx.every('itinerary', RETRY_GOING_BACK);
      goOn(ctx);
    },
    isUnderWay: (ctx) => roundOf(ctx) !== undefined,
  };
}
