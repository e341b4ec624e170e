import type { Message } from '../acl/message.ts';
import type { Clock } from '../clock.ts';

/** Smaller corrections are not worth moving timers for. */
const NOTICEABLE_SHIFT = 1000;

/**
 * The date, as a node tells it to its agents. A device may boot in 1970, so it learns the gateway's time and carries
 * on from there by its monotonic clock, which no jump of its own clock can move.
 */
export class NodeTime {
  #offset: number;
  #isLearnt = false;
  /** What the node's guess was out by, when it first learnt the time. */
  #guessError = 0;
  readonly #guessedDeadlines = new WeakSet<Message>();
  readonly #listeners: ((shift: number) => void)[] = [];

  constructor(
    private readonly clock: Clock,
    private readonly trustsOwnClock: boolean,
  ) {
    this.#offset = clock.wall() - clock.monotonic();
  }

  get isKnown(): boolean {
    return this.#isLearnt || this.trustsOwnClock;
  }

  now(): number {
    const usesWall = this.trustsOwnClock && !this.#isLearnt;
    return Math.floor(usesWall ? this.clock.wall() : this.#offset + this.clock.monotonic());
  }

  learn(now: number): void {
    const shift = now - this.now();
    const wasKnown = this.isKnown;
    this.#offset = now - this.clock.monotonic();
    this.#isLearnt = true;
    if (!wasKnown) this.#guessError = shift;
    if (!wasKnown || Math.abs(shift) > NOTICEABLE_SHIFT) for (const listener of this.#listeners) listener(shift);
  }

  /** By the node's guess, if it does not know the time yet. */
  setDeadline(message: Message, milliseconds: number): void {
    message.replyBy = new Date(this.now() + milliseconds).toISOString();
    if (!this.isKnown) this.#guessedDeadlines.add(message);
  }

  /** Whether there is a clock to check its deadline by. */
  canCheck(message: Message): boolean {
    return this.isKnown || this.#guessedDeadlines.has(message);
  }

  /** Puts a guessed deadline right, in place, once the time is known. @returns whether it was one */
  mendDeadline(message: Message): boolean {
    if (message.replyBy === undefined || !this.#isLearnt || !this.#guessedDeadlines.delete(message)) return false;
    message.replyBy = new Date(Date.parse(message.replyBy) + this.#guessError).toISOString();
    return true;
  }

  onShift(listener: (shift: number) => void): void {
    this.#listeners.push(listener);
  }
}
