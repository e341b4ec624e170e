/** The most that the reference machine, a core of an AMD EPYC, got through on any of 36 workloads, without a meter. */
const FUEL_A_MILLISECOND = 9_000_000;
/** Past its budget, code is asked to stop, which keeps the instance. This many milliseconds later it is trapped. */
const GRACE = 2;
export const FULL_TANK = 2 ** 53;
const UNLIMITED = BigInt(FULL_TANK);

/** What the host's work for an agent costs, in milliseconds: the least that it takes on the reference machine. */
export const Cost = {
  syscall: 0.35e-3,
  /** Building the error for a refused syscall. */
  refusal: 8e-3,
  value: 20e-6,
  object: 50e-6,
  /** A property of an object so wide that V8 keeps it as a hash table, or a key or pattern that is looked at. */
  lookup: 100e-6,
  byteArray: 250e-6,
  byte: 0.2e-6,
  /** Of text that is not ASCII, or that is worked on. */
  character: 2e-6,
  receiver: 0.2e-3,
  timeZone: 5e-3,
  /** Looking up a locale. */
  locale: 20e-3,
  /** Making a new instance after a trap. */
  rebuild: 10,
} as const;

/** Stops the host's own work, as a trap stops the engine's. */
export class OutOfTime extends Error {}

/**
 * Times an agent's code by counting its work, so that neither the machine nor its load can change how a turn ends.
 * Its milliseconds are those that the work takes on the reference machine.
 */
export class Meter {
  #budget = Number.POSITIVE_INFINITY;
  #filledTo = FULL_TANK;
  #hostTime = 0;

  constructor(private readonly fuel: WebAssembly.Global) {}

  get elapsed(): number {
    return (this.#filledTo - Number(this.fuel.value)) / FUEL_A_MILLISECOND + this.#hostTime;
  }

  get isSpent(): boolean {
    return this.elapsed > this.#budget;
  }

  start(budget: number): void {
    this.#budget = budget;
    this.#hostTime = 0;
    this.#filledTo = Math.ceil((budget + GRACE) * FUEL_A_MILLISECOND);
    this.fuel.value = BigInt(this.#filledTo);
  }

  /** Allows the host more work than the budget. */
  extend(milliseconds: number): void {
    this.#budget += milliseconds;
  }

  /** Runs work that the agent is not charged for. */
  exempt(work: () => void): void {
    const [budget, fuel, hostTime] = [this.#budget, this.fuel.value, this.#hostTime];
    this.#budget = Number.POSITIVE_INFINITY;
    this.fuel.value = UNLIMITED;
    try {
      work();
    } finally {
      [this.#budget, this.fuel.value, this.#hostTime] = [budget, fuel, hostTime];
    }
  }

  charge(milliseconds: number): void {
    this.#hostTime += milliseconds;
    if (this.#hostTime > this.#budget + GRACE) throw new OutOfTime();
  }

  /** Lifts the limit, for the engine's own upkeep. @returns the time since `start` */
  stop(): number {
    const { elapsed } = this;
    this.#budget = Number.POSITIVE_INFINITY;
    this.#filledTo = FULL_TANK;
    this.fuel.value = UNLIMITED;
    return elapsed;
  }
}
