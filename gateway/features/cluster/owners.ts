import type { Journal } from '../../../runtime/store/journal.ts';
import { MemoryTable } from '../../../runtime/store/memory-table.ts';
import type { Member } from '../../core/devices/member.ts';
import { OWNERS } from './relay.ts';

/** Which branch owns each device. The database takes a device's messages only from the branch that its row names. */
export class Owners {
  readonly #branches: MemoryTable<string>;
  /** The latest handover of each device that has one under way. */
  readonly #handovers = new Map<string, Promise<void>>();

  /** @param catchUp takes all that the branches have stored so far, and says whether it did */
  constructor(
    private readonly journal: Journal,
    private readonly catchUp: () => Promise<boolean>,
  ) {
    this.#branches = new MemoryTable(journal, OWNERS);
  }

  async restore(): Promise<void> {
    await this.#branches.restore();
  }

  isSettledOn(device: string, branch: string | undefined): boolean {
    return this.#branches.get(device) === branch && !this.#handovers.has(device);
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
    if (branch === undefined) this.#branches.delete(device);
    else if (this.#branches.get(device) !== branch) this.#branches.set(device, branch);
    const handover = this.journal
      .committed()
      .then(this.catchUp)
      .then((hasCaughtUp) => {
        if (this.#handovers.get(device) === handover) this.#handovers.delete(device);
        if (hasCaughtUp) done();
      });
    this.#handovers.set(device, handover);
  }

  forget({ record: { key } }: Member): void {
    if (key !== undefined) this.#branches.delete(key);
  }
}
