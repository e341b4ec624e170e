import { decodeStored, encodeCbor } from '../runtime/encoding/cbor.ts';
import type { NodeTime } from '../runtime/host/time.ts';
import type { ClockMark } from '../runtime/link/greetings.ts';
import type { Journal } from '../runtime/store/journal.ts';

/** Remembers which clock the stored deadlines go by, so that a device can follow the steps that it was off for. */
export class GatewayClock {
  #known: ClockMark | undefined;
  #hasHeard = false;

  constructor(
    private readonly journal: Journal,
    private readonly time: NodeTime,
  ) {}

  /** What the device's time goes by, once it has learnt that in this boot. */
  get mark(): ClockMark | undefined {
    return this.#hasHeard ? this.#known : undefined;
  }

  async restore(): Promise<void> {
    const stored = await this.journal.get('gateway-clock');
    this.#known = stored && decodeStored<ClockMark>(stored);
  }

  /** Takes in what a welcome says. */
  hear(run: number, stepped: number): void {
    const [knownRun, knownStepped = 0] = this.#known ?? [];
    if (!this.#hasHeard && run === knownRun) this.time.rejoin(stepped - knownStepped);
    this.#hasHeard = true;
    if (run === knownRun && stepped === knownStepped) return;
    this.#known = [run, stepped];
    this.journal.put('gateway-clock', encodeCbor(this.#known));
  }
}
