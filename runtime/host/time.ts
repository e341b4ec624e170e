import type { Message } from '../acl/message.ts';
import type { Clock } from '../base/clock.ts';
import { ClockWatch, NOTICEABLE_SHIFT } from './clock-watch.ts';

/** Hears by how much the time has moved, and by how much to move the deadlines of messages from earlier boots. */
export type StepListener = (step: number, ofEarlierBoots: number) => void;

/**
 * The date, as a node tells it to its agents. A device may boot in 1970, so it learns the gateway's time and carries
 * on from there by its monotonic clock, which no jump of its own clock can move.
 */
export class NodeTime {
  /** The sum of the steps that a gateway's clock has taken in this boot. */
  stepped = 0;
  #offset: number;
  #isLearnt = false;
  /** What the node's guess was out by, when it first learnt the time. */
  #guessError = 0;
  #isReviewDue = false;
  #hasRejoined = false;
  readonly #ownClock: ClockWatch;
  readonly #guessedDeadlines = new WeakSet<Message>();
  readonly #listeners: ((shift: number) => void)[] = [];
  readonly #stepListeners: StepListener[] = [];

  /** @param setsFleetTime true for a gateway, whose clock all deadlines go by */
  constructor(
    private readonly clock: Clock,
    private readonly trustsOwnClock: boolean,
    private readonly setsFleetTime = false,
  ) {
    this.#offset = clock.wall() - clock.monotonic();
    this.#ownClock = new ClockWatch(clock);
  }

  get isKnown(): boolean {
    return this.#isLearnt || this.trustsOwnClock;
  }

  /** The machine may have been asleep since it learnt the time, with its monotonic clock standing still. */
  get mayBeBehind(): boolean {
    return this.#isLearnt && this.#ownClock.jump() > 0;
  }

  now(): number {
    const usesWall = this.trustsOwnClock && !this.#isLearnt;
    return Math.floor(usesWall ? this.clock.wall() : this.#offset + this.clock.monotonic());
  }

  /**
   * The time that deadlines go by. On a device it counts a suspension at once. On a gateway it follows a step of the
   * clock only once they have all been moved too.
   */
  deadlineNow(): number {
    if (!this.setsFleetTime) return this.now() + (this.mayBeBehind ? Math.round(this.#ownClock.slept()) : 0);
    const step = this.#ownClock.step();
    if (step !== 0 && !this.#isReviewDue) {
      this.#isReviewDue = true;
      // This may be in the middle of a turn.
      this.clock.soon(() => this.review());
    }
    return Math.floor(this.clock.wall() - step);
  }

  /** Follows any step of a gateway's own clock now. */
  review(): void {
    const step = this.setsFleetTime ? this.#ownClock.step() : 0;
    this.#isReviewDue = false;
    if (step === 0) return;
    this.#ownClock.reset();
    this.stepped += step;
    this.#announce(step);
  }

  /** A device has found, after a boot, the same run of its gateway as before. @param missed its steps meanwhile */
  rejoin(missed: number): void {
    this.#hasRejoined = true;
    if (missed !== 0) for (const listener of this.#stepListeners) listener(0, missed);
  }

  learn(now: number): void {
    const shift = now - this.now();
    const wasKnown = this.isKnown;
    // What this machine may have slept through has really passed. The rest is a step of the gateway's clock.
    const slept = Math.max(0, Math.min(shift, this.#ownClock.jump()));
    const step = this.#isLearnt ? Math.round(shift - slept) : 0;
    this.#ownClock.reset();
    this.#offset = now - this.clock.monotonic();
    this.#isLearnt = true;
    if (!wasKnown) this.#guessError = shift;
    if (Math.abs(step) > NOTICEABLE_SHIFT) this.#announce(step);
    if (!wasKnown || Math.abs(shift) > NOTICEABLE_SHIFT) for (const listener of this.#listeners) listener(shift);
  }

  /** By the node's guess, if it does not know the time yet. */
  setDeadline(message: Message, milliseconds: number): void {
    message.replyBy = new Date(this.deadlineNow() + milliseconds).toISOString();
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

  /** A device has learnt the time, or been put right. */
  onShift(listener: (shift: number) => void): void {
    this.#listeners.push(listener);
  }

  /** The gateway's clock has been set, so whatever holds deadlines must move them. */
  onStep(listener: StepListener): void {
    this.#stepListeners.push(listener);
  }

  #announce(step: number): void {
    // A clock that is put forward after a boot is often only catching up with the time for which the gateway was off.
    const ofEarlierBoots = this.#hasRejoined ? step : Math.min(0, step);
    for (const listener of this.#stepListeners) listener(step, ofEarlierBoots);
  }
}

/**
 * A waiting message keeps the time that it had left.
 * @returns nothing if it stays as it is
 */
export function afterStep(message: Message, step: number): Message | undefined {
  if (message.replyBy === undefined || step === 0) return undefined;
  const moved = new Date(Date.parse(message.replyBy) + step);
  // A deadline's year has four digits.
  const isWritable = moved.getUTCFullYear() >= 0 && moved.getUTCFullYear() <= 9999;
  return isWritable ? { ...message, replyBy: moved.toISOString() } : undefined;
}
