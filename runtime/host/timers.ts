import type { Cancel } from '../base/clock.ts';
import { DAY, HOUR } from '../base/units.ts';
import { withoutUndefined } from '../encoding/value.ts';
import type { Agent } from './agent.ts';
import { NOTICEABLE_SHIFT } from './clock-watch.ts';
import { type Daily, nextDaily } from './daily.ts';
import type { HostEvents } from './extension.ts';
import type { Services } from './services.ts';
import { TIMERS } from './tables.ts';

/** Once after `span` milliseconds, every `span` milliseconds, or daily. */
export type Schedule = { readonly span: number; readonly repeats: boolean; readonly daily?: Daily };

export interface Timer {
  readonly name: string;
  readonly schedule: Schedule;
  due: number;
  /** `due` was worked out before the node knew the time. */
  isGuess: boolean;
  /** When a daily timer's `due` was worked out. One from 0.1.0 or from another node does not say. */
  setAt?: number;
  cancel?: Cancel;
}

export type StoredTimer = Readonly<Omit<Timer, 'cancel'>>;

export const LONGEST_DELAY = 366 * DAY;
/** A daily timer checks the clock this often, in case the clock has been changed. */
const DAILY_RECHECK = 600_000;
/** After a larger step of the clock, daily timers are planned again. Across a smaller one, no day is run twice or missed. */
const LARGEST_STEP = 3 * HOUR;
const LONGEST_DAY = 25 * HOUR;

export const timerHandlerOf = (name: string): string => name.split(':', 1)[0] as string;

/** Named, durable timers. A repeating one that merely ticks writes nothing, so that an idle node spares its disk. */
export class Timers {
  constructor(
    private readonly services: Services,
    private readonly events: HostEvents,
  ) {}

  restore(agent: Agent, stored: readonly StoredTimer[]): void {
    agent.timers = new Map(stored.map((timer) => [timer.name, timer]));
  }

  /** @returns whether anything changed */
  set(agent: Agent, name: string, schedule: Schedule | undefined): boolean {
    const old = agent.timers?.get(name);
    // `start` sets the same timers at each boot, which must not postpone them.
    if (old && schedule?.repeats && JSON.stringify(old.schedule) === JSON.stringify(schedule)) return false;
    if (old) this.#drop(agent, old);
    if (!schedule) return old !== undefined;
    const { time } = this.services;
    const timer: Timer = { name, schedule, due: time.now() + schedule.span, isGuess: !time.isKnown };
    if (schedule.daily) planDaily(timer, schedule.daily, time.now());
    agent.timers ??= new Map();
    agent.timers.set(name, timer);
    this.#arm(agent, timer);
    return true;
  }

  lateness({ due }: Timer): number {
    return Math.max(0, this.services.time.now() - due);
  }

  /**
   * Moves on from a tick. However many were missed, the next is in the future.
   * @returns whether that must be saved
   */
  advance(agent: Agent, timer: Timer): boolean {
    const { span, repeats, daily } = timer.schedule;
    if (!repeats) {
      this.#drop(agent, timer);
      return true;
    }
    const { time } = this.services;
    const now = time.now();
    if (daily) planDaily(timer, daily, Math.max(now, timer.due));
    else timer.due = now + span - (this.lateness(timer) % span);
    timer.isGuess = !time.isKnown;
    this.#arm(agent, timer);
    return daily !== undefined;
  }

  save(agent: Agent): void {
    const { journal } = this.services;
    const timers = [...(agent.timers?.values() ?? [])];
    if (timers.length === 0) TIMERS.delete(journal, agent.name);
    else TIMERS.putLazy(journal, agent.name, () => timers.map(storedTimer));
  }

  /** @param handlers those of the version now running. Timers that an older one left without a handler go. */
  resume(agent: Agent, handlers: readonly string[]): void {
    for (const timer of [...(agent.timers?.values() ?? [])]) {
      if (!handlers.includes(timerHandlerOf(timer.name))) {
        this.#drop(agent, timer);
        this.save(agent);
      } else if (!timer.cancel) this.#arm(agent, timer);
    }
  }

  /** Those that `resume` would drop. */
  unhandled(agent: Agent, handlers: readonly string[]): StoredTimer[] {
    return [...(agent.timers?.values() ?? [])]
      .filter(({ name }) => !handlers.includes(timerHandlerOf(name)))
      .map(storedTimer);
  }

  /** Puts dropped timers back, for `resume` to arm. */
  revive(agent: Agent, timers: readonly StoredTimer[]): void {
    for (const timer of timers) {
      agent.timers ??= new Map();
      if (!agent.timers.has(timer.name)) agent.timers.set(timer.name, { ...timer });
    }
    if (timers.length > 0) this.save(agent);
  }

  pause(agent: Agent): void {
    for (const timer of agent.timers?.values() ?? []) this.#disarm(agent, timer);
  }

  /** The node has learnt that its time was out by `shift`. */
  correct(agent: Agent, shift: number): void {
    const guesses = [...(agent.timers?.values() ?? [])].filter(({ isGuess }) => isGuess);
    for (const timer of guesses) {
      const { daily } = timer.schedule;
      if (!daily) timer.due += shift;
      else if (Math.abs(shift) > LARGEST_STEP) planDaily(timer, daily, this.services.time.now());
      timer.isGuess = false;
    }
    if (guesses.length > 0) this.save(agent);
    this.#armAgain(agent);
  }

  /** The gateway's clock has been set. Delays keep their length, and daily timers follow the clock. */
  followStep(agent: Agent, step: number): void {
    if (!agent.timers) return;
    const before = this.services.time.now() - step;
    for (const timer of agent.timers.values()) {
      const { daily, span } = timer.schedule;
      // Skip a timer that was due later than its span allows: it was set in an earlier run, by a clock that was right.
      if (!daily && timer.due - before <= span + NOTICEABLE_SHIFT) timer.due += step;
    }
    this.save(agent);
    this.#armAgain(agent);
  }

  #armAgain(agent: Agent): void {
    for (const timer of agent.timers?.values() ?? []) {
      const isTicking = agent.events?.some((event) => event.kind === 'tick' && event.timer === timer);
      if (timer.cancel && !isTicking) this.#arm(agent, timer);
    }
  }

  #arm(agent: Agent, timer: Timer): void {
    const { clock, time } = this.services;
    const { span, daily } = timer.schedule;
    // The clock was far ahead when this was set, and has been corrected.
    if (daily && time.isKnown && (timer.setAt ?? timer.due - LONGEST_DAY) - time.now() > LARGEST_STEP) {
      planDaily(timer, daily, time.now());
      this.save(agent);
    }
    // After a boot in 1970, `due` is decades away. No timer waits for longer than it was set for.
    const wait = Math.min(timer.due - time.now(), daily ? DAILY_RECHECK : span);
    timer.cancel?.();
    timer.cancel = clock.after(wait, () => {
      if (daily && timer.due > time.now()) return this.#arm(agent, timer);
      agent.addEvent({ kind: 'tick', timer });
      this.events.due.emit(agent);
    });
  }

  #disarm(agent: Agent, timer: Timer): void {
    timer.cancel?.();
    timer.cancel = undefined;
    agent.removeEvents((event) => event.kind === 'tick' && event.timer === timer);
  }

  #drop(agent: Agent, timer: Timer): void {
    this.#disarm(agent, timer);
    agent.timers?.delete(timer.name);
    if (agent.timers?.size === 0) agent.timers = undefined;
  }
}

function planDaily(timer: Timer, daily: Daily, now: number): void {
  timer.due = nextDaily(daily, now);
  timer.setAt = now;
}

export const storedTimer = ({ name, schedule, due, isGuess, setAt }: Timer): StoredTimer =>
  withoutUndefined({ name, schedule, due, isGuess, setAt });
