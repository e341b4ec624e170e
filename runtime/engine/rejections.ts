import type { Thrown } from './faults.ts';

/** More would not fit a turn's log. */
const MOST_KEPT = 100;
const NONE: readonly Thrown[] = [];

/** The promises that were rejected in one run of an agent's code, and have no handler so far. */
export class Rejections {
  readonly #reasons = new Set<Thrown>();
  /** By the promise's address. A freed promise stays in `#reasons`, even if another reuses its address. */
  readonly #latestAt = new Map<bigint, Thrown>();

  get unhandled(): readonly Thrown[] {
    return this.#reasons.size === 0 ? NONE : [...this.#reasons];
  }

  add(promise: bigint, readReason: () => Thrown): void {
    this.#latestAt.delete(promise);
    if (this.#reasons.size >= MOST_KEPT) return;
    const reason = readReason();
    this.#reasons.add(reason);
    this.#latestAt.set(promise, reason);
  }

  markHandled(promise: bigint): void {
    this.#reasons.delete(this.#latestAt.get(promise) as Thrown);
    this.#latestAt.delete(promise);
  }

  clear(): void {
    if (this.#reasons.size === 0) return;
    this.#reasons.clear();
    this.#latestAt.clear();
  }
}
