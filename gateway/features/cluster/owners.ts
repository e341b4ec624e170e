import type { Journal } from '../../../runtime/store/journal.ts';
import { MemoryTable } from '../../../runtime/store/memory-table.ts';
import { OWNERS } from './relay.ts';

/** Which branch owns each device. The database takes a device's messages only from the branch that its row names. */
export class Owners {
  readonly byDevice: MemoryTable<string>;
  /** The latest handover of each device that has one under way. */
  readonly #handovers = new Map<string, Promise<void>>();

  /** @param catchUp takes all that the branches have stored so far, and says whether it did */
  constructor(
    private readonly journal: Journal,
    private readonly catchUp: () => Promise<boolean>,
  ) {
    this.byDevice = new MemoryTable(journal, OWNERS);
  }

  isSettledOn(device: string, branch: string | undefined): boolean {
    return this.byDevice.get(device) === branch && !this.#handovers.has(device);
  }

  /**
   * Fences out the device's former owner, takes all that it had stored, and only then runs `done`.
   * @param branch undefined for a session that the lead holds itself
   */
  handOver(device: string, branch: string | undefined, done: () => void): void {
    if (branch === undefined && this.isSettledOn(device, undefined)) {
      done();
      return;
    }
    if (branch === undefined) this.byDevice.delete(device);
    else if (this.byDevice.get(device) !== branch) this.byDevice.set(device, branch);
    const handover = this.journal
      .committed()
      .then(this.catchUp)
      .then((hasCaughtUp) => {
        if (this.#handovers.get(device) === handover) this.#handovers.delete(device);
        if (hasCaughtUp) done();
      });
    this.#handovers.set(device, handover);
  }
}
