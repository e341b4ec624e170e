import type { Services } from '../runtime/host/services.ts';
import type { ClockMark } from '../runtime/link/greetings.ts';
import { defineValue } from '../runtime/store/table.ts';

const GATEWAY_CLOCK = defineValue<ClockMark>('gateway-clock');

/** Remembers the state of the gateway's clock, so that stored deadlines can follow a step made while the device was off. */
export class GatewayClock {
  #known: ClockMark | undefined;
  #hasHeard = false;

  constructor(private readonly services: Services) {}

  /** Known once the gateway has been heard in this boot. */
  get mark(): ClockMark | undefined {
    return this.#hasHeard ? this.#known : undefined;
  }

  async restore(): Promise<void> {
    this.#known = await GATEWAY_CLOCK.get(this.services.journal);
  }

  /** Takes the gateway's boot id, and the sum of its clock's steps in that boot, from a welcome. */
  hear(run: number, stepped: number): void {
    const [knownRun, knownStepped = 0] = this.#known ?? [];
    if (!this.#hasHeard && run === knownRun) this.services.time.rejoin(stepped - knownStepped);
    this.#hasHeard = true;
    if (run === knownRun && stepped === knownStepped) return;
    this.#known = [run, stepped];
    GATEWAY_CLOCK.put(this.services.journal, this.#known);
  }
}
