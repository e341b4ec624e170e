import type { Cancel } from './clock.ts';

const NO_LISTENERS: readonly never[] = [];

/** One typed event. Listeners run synchronously, in the order in which they subscribed. */
export class Emitter<Args extends unknown[] = []> {
  /** Replaced on each change, so that a listener may subscribe or unsubscribe during `emit`. */
  #listeners: readonly ((...args: Args) => void)[] = NO_LISTENERS;

  /** Returns the function that unsubscribes. */
  on(listener: (...args: Args) => void): Cancel {
    // A spread would leave spare capacity, and a gateway has emitters for each device.
    this.#listeners = this.#listeners.concat(listener);
    return () => {
      this.#listeners = this.#listeners.filter((other) => other !== listener);
    };
  }

  emit(...args: Args): void {
    for (const listener of this.#listeners) listener(...args);
  }
}
