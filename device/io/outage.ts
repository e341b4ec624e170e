import { Alarm, type Clock } from '../../runtime/base/clock.ts';

/** A broker that starts a moment after the device is no cause for alarm. */
const GRACE = 5000;

/** Reports, once, an output that has been failing for a while. Working for a moment does not end an outage. */
export class Outage {
  #phase: 'over' | 'unreported' | 'reported' = 'over';
  #problem: string | undefined;
  /** How often it has worked for a moment, and failed again. */
  #relapses = 0;
  readonly #grace: Alarm;
  readonly #recovery: Alarm;

  constructor(
    clock: Clock,
    private readonly report: (problem: string) => void,
  ) {
    this.#grace = new Alarm(clock, () => this.#reportIfDue());
    this.#recovery = new Alarm(clock, () => this.clear());
  }

  get isFlapping(): boolean {
    return this.#relapses >= 2;
  }

  failed(problem: string): void {
    if (this.#recovery.isSet) this.#relapses++;
    this.#problem = problem;
    this.#recovery.clear();
    if (this.#phase === 'over') {
      this.#phase = 'unreported';
      this.#grace.set(GRACE);
    }
    this.#reportIfDue();
  }

  worked(): void {
    if (this.#problem !== undefined) this.#recovery.set(GRACE);
    this.#problem = undefined;
  }

  clear(): void {
    this.#phase = 'over';
    this.#relapses = 0;
    this.#grace.clear();
    this.#recovery.clear();
  }

  #reportIfDue(): void {
    if (this.#phase !== 'unreported' || this.#grace.isSet || this.#problem === undefined) return;
    this.#phase = 'reported';
    this.report(this.#problem);
  }
}
