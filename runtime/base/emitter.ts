import type { Cancel } from './clock.ts';

/** One typed event. Listeners run synchronously, in the order in which they subscribed. */
export class Emitter<Args extends unknown[] = []> {
  /** Replaced on each change, so that a listener may subscribe or unsubscribe during `emit`. */
  #listeners: readonly ((...args: Args) => void)[] = [];

  /** Returns the function that unsubscribes. */
  on(listener: (...args: Args) => void): Cancel {
    this.#listeners = [...this.#listeners, listener];
    return () => {
      this.#listeners = this.#listeners.filter((other) => other !== listener);
    };
  }

  emit(...args: Args): void {
    for (const listener of this.#listeners) listener(...args);
  }
}
