import type { Cancel, Clock } from './clock.ts';

interface Timer {
  readonly at: number;
  readonly run: () => void;
}

/** A clock that moves only when told to, for tests and simulations. */
export class VirtualClock implements Clock {
  #elapsed = 0;
  /** Latest first, so that the next one pops off the end. */
  readonly #timers: Timer[] = [];

  /** @param settle resolves once every promise chain that can go on without this clock has done so */
  constructor(
    private readonly startsAt: number,
    private readonly settle: () => Promise<unknown>,
  ) {}

  wall(): number {
    return this.startsAt + this.#elapsed;
  }

  monotonic(): number {
    return this.#elapsed;
  }

  after(milliseconds: number, run: () => void): Cancel {
    const timer = { at: this.#elapsed + Math.max(0, milliseconds), run };
    const position = this.#timers.findLastIndex(({ at }) => at > timer.at) + 1;
    this.#timers.splice(position, 0, timer);
    return () => {
      const index = this.#timers.lastIndexOf(timer);
      if (index >= 0) this.#timers.splice(index, 1);
    };
  }

  soon(run: () => void): void {
    this.after(0, run);
  }

  /** Runs all that falls due in the next `milliseconds`, in order. Stops early once `isDone` holds. */
  async advance(milliseconds: number, isDone?: () => boolean): Promise<void> {
    const end = this.#elapsed + milliseconds;
    for (await this.settle(); !isDone?.(); await this.settle()) {
      const next = this.#timers.at(-1);
      if (!next || next.at > end) {
        this.#elapsed = end;
        return;
      }
      this.#timers.pop();
      this.#elapsed = next.at;
      next.run();
    }
  }

  /** Lets time pass until `work` settles. */
  async until<T>(work: Promise<T>, limit = 3_600_000): Promise<T> {
    let settled = false;
    const mark = (): void => {
      settled = true;
    };
    work.then(mark, mark);
    await this.advance(limit, () => settled);
    if (!settled) throw new Error(`Nothing settled within ${limit} ms of virtual time.`);
    return work;
  }
}
