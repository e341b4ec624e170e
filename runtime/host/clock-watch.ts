import type { Clock } from '../base/clock.ts';

/** Smaller corrections are not worth moving timers or deadlines for. */
export const NOTICEABLE_SHIFT = 1000;

/** Notices when a machine's wall clock jumps against its monotonic one: it has been set, or the machine has slept. */
export class ClockWatch {
  #offset = 0;
  #slept = 0;

  constructor(private readonly clock: Clock) {
    this.reset();
  }

  /** In milliseconds since `reset`, or 0 if it is too small to matter. */
  jump(): number {
    const offset = this.clock.wall() - this.clock.monotonic();
    if (Math.abs(offset - this.#offset) > NOTICEABLE_SHIFT) return offset - this.#offset;
    // Drift must not add up to a jump.
    this.#offset = offset;
    return 0;
  }

  /** For how long the machine has been suspended since `reset`, where it can tell. */
  slept(): number {
    return (this.clock.slept?.() ?? 0) - this.#slept;
  }

  /** The part of the jump that is not sleep. */
  step(): number {
    const jump = this.jump();
    if (jump === 0) return 0;
    const step = Math.round(jump - this.slept());
    if (Math.abs(step) > NOTICEABLE_SHIFT) return step;
    this.reset();
    return 0;
  }

  reset(): void {
    this.#offset = this.clock.wall() - this.clock.monotonic();
    this.#slept = this.clock.slept?.() ?? 0;
  }
}
