import type { Message } from '../acl/message.ts';
import type { Clock } from '../base/clock.ts';
import { Emitter } from '../base/emitter.ts';
import { ClockWatch, NOTICEABLE_SHIFT } from './clock-watch.ts';

/**
 * The date, as a node tells it to its agents. A device may boot in 1970, so it learns the gateway's time and carries
 * on from there by its monotonic clock, which no jump of its own clock can move.
 */
export class NodeTime {
  /** On a gateway, the sum of the steps (sudden changes) of its clock in this boot. */
  stepped = 0;
  /** A device has learnt the time, or had it corrected by `shift` milliseconds. */
  readonly corrected = new Emitter<[shift: number]>();
  /**
   * The gateway's clock has been set, so whatever holds deadlines must move them: by `step`, or by `ofEarlierBoots`
   * for messages from before this boot.
   */
  readonly clockSet = new Emitter<[step: number, ofEarlierBoots: number]>();
  #offset: number;
  #isLearnt = false;
  /** What the node's guess was out by, when it first learnt the time. */
  #guessError = 0;
  #isReviewDue = false;
  #hasRejoined = false;
  readonly #ownClock: ClockWatch;
  readonly #guessedDeadlines = new WeakSet<Message>();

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
   * clock only once `review` has moved every deadline by it.
   */
  deadlineNow(): number {
    if (!this.setsFleetTime) return this.now() + (this.mayBeBehind ? Math.round(this.#ownClock.slept()) : 0);
    const step = this.#ownClock.step();
    if (step !== 0 && !this.#isReviewDue) {
      this.#isReviewDue = true;
      // Deferred, since this may be called in the middle of a turn.
      this.clock.soon(() => this.review());
    }
    return Math.floor(this.clock.wall() - step);
  }

  /** On a gateway, announces any step that its clock has taken. */
  review(): void {
    const step = this.setsFleetTime ? this.#ownClock.step() : 0;
    this.#isReviewDue = false;
    if (step === 0) return;
    this.#ownClock.reset();
    this.stepped += step;
    this.#announce(step);
  }

  /** A device has rebooted and found its gateway still in the same run. @param missed the gateway's steps in between */
  rejoin(missed: number): void {
    this.#hasRejoined = true;
    if (missed !== 0) this.clockSet.emit(0, missed);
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
    if (!wasKnown || Math.abs(shift) > NOTICEABLE_SHIFT) this.corrected.emit(shift);
  }

  /** On a node that does not know the time yet, the deadline is a guess, which `mendDeadline` corrects later. */
  setDeadline(message: Message, milliseconds: number): void {
    message.replyBy = new Date(this.deadlineNow() + milliseconds).toISOString();
    if (!this.isKnown) this.#guessedDeadlines.add(message);
  }

  /** Whether there is a clock to check its deadline by. */
  canCheck(message: Message): boolean {
    return this.isKnown || this.#guessedDeadlines.has(message);
  }

  /** Corrects a guessed deadline in place, once the time is known. @returns whether it changed it */
  mendDeadline(message: Message): boolean {
    if (message.replyBy === undefined || !this.#isLearnt || !this.#guessedDeadlines.delete(message)) return false;
    message.replyBy = new Date(Date.parse(message.replyBy) + this.#guessError).toISOString();
    return true;
  }

  #announce(step: number): void {
    // A clock that is put forward after a boot is often only catching up with the time for which the gateway was off.
    const ofEarlierBoots = this.#hasRejoined ? step : Math.min(0, step);
    this.clockSet.emit(step, ofEarlierBoots);
  }
}

/**
 * Moves a message's deadline by a step of the clock, so that it keeps the time that it had left.
 * @returns nothing if it stays as it is
 */
export function afterStep(message: Message, step: number): Message | undefined {
  if (message.replyBy === undefined || step === 0) return undefined;
  const moved = new Date(Date.parse(message.replyBy) + step);
  // A deadline's year has four digits.
  const isWritable = moved.getUTCFullYear() >= 0 && moved.getUTCFullYear() <= 9999;
  return isWritable ? { ...message, replyBy: moved.toISOString() } : undefined;
}
