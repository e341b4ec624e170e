import type { EnginePlatform } from './platform.ts';

/**
 * Times the turns of one batch. A budget is processor time, so that a loaded machine does not make a healthy turn
 * fail. Asking for that is slow, so it is only asked once the wall clock says that the budget may be spent.
 */
export class Stopwatch {
  readonly #batchStart = performance.now();
  readonly #batchCpuStart: number;
  #turnStart = this.#batchStart;
  #budget = 0;
  #earliestEnd = Number.POSITIVE_INFINITY;
  #isSpent = false;

  constructor(private readonly platform: Pick<EnginePlatform, 'cpuTime'>) {
    this.#batchCpuStart = platform.cpuTime();
  }

  get batchTime(): number {
    return performance.now() - this.#batchStart;
  }

  get turnTime(): number {
    return performance.now() - this.#turnStart;
  }

  startTurn(budget: number): void {
    this.#turnStart = performance.now();
    this.#budget = budget;
    this.#earliestEnd = this.#turnStart + budget;
    this.#isSpent = false;
  }

  isSpent(): boolean {
    if (this.#isSpent) return true;
    const now = performance.now();
    if (now < this.#earliestEnd) return false;
    const earlierTurns = this.#turnStart - this.#batchStart;
    const left = this.#budget - (this.platform.cpuTime() - this.#batchCpuStart - earlierTurns);
    this.#earliestEnd = now + left;
    this.#isSpent = left <= 0;
    return this.#isSpent;
  }
}
