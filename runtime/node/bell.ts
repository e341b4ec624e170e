import type { Clock } from '../clock.ts';

/** Lets API calls wait for news, each for a limited time. */
export class Bell {
  readonly #waiting = new Set<() => void>();

  constructor(private readonly clock: Clock) {}

  ring(): void {
    for (const finish of this.#waiting) finish();
  }

  /** Resolves when it rings, when the time is up, or when the caller has gone. */
  wait(milliseconds: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const finish = (): void => {
        this.#waiting.delete(finish);
        signal.removeEventListener('abort', finish);
        cancel();
        resolve();
      };
      const cancel = this.clock.after(milliseconds, finish);
      this.#waiting.add(finish);
      signal.addEventListener('abort', finish);
    });
  }
}
