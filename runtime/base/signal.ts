import type { Clock } from './clock.ts';

/** A condition variable: callers wait for a change, each for a limited time. */
export class Signal {
  readonly #waiting = new Set<() => void>();

  constructor(private readonly clock: Clock) {}

  notify(): void {
    for (const finish of this.#waiting) finish();
  }

  /** Resolves when it rings, when the time is up, or when the caller has gone. */
  wait(milliseconds: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const finish = (): void => {
        this.#waiting.delete(finish);
        signal.removeEventListener('abort', finish);
        cancel?.();
        resolve();
      };
      const cancel = Number.isFinite(milliseconds) ? this.clock.after(milliseconds, finish) : undefined;
      this.#waiting.add(finish);
      signal.addEventListener('abort', finish);
    });
  }

  /** Waits through any rings after which `holds` is still false. The time may be infinite. */
  async until(holds: () => boolean, milliseconds: number, signal: AbortSignal): Promise<void> {
    const end = this.clock.monotonic() + milliseconds;
    for (let left = milliseconds; left > 0 && !signal.aborted && !holds(); left = end - this.clock.monotonic())
      await this.wait(left, signal);
  }
}
