import { decodeStored, encodeCbor } from '../../../runtime/encoding/cbor.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import type { Member } from '../../core/devices/member.ts';
import { OWNER } from './relay.ts';

/** Which branch owns each device. The database takes a device's messages only from the branch that its row names. */
export class Owners {
  readonly #branches = new Map<string, string>();
  /** The latest handover of each device that has one under way. */
  readonly #handovers = new Map<string, Promise<void>>();

  /** @param catchUp takes all that the branches have stored so far, and says whether it did */
  constructor(
    private readonly journal: Journal,
    private readonly catchUp: () => Promise<boolean>,
  ) {}

  async restore(): Promise<void> {
    for await (const [device, branch] of this.journal.scan(OWNER))
      this.#branches.set(device, decodeStored<string>(branch));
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
    this.#set(device, branch);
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
    if (key !== undefined) this.#set(key, undefined);
  }

  #set(device: string, branch: string | undefined): void {
    if (this.#branches.get(device) === branch) return;
    if (branch === undefined) {
      this.#branches.delete(device);
      this.journal.delete(OWNER + device);
    } else {
      this.#branches.set(device, branch);
      this.journal.put(OWNER + device, encodeCbor(branch));
    }
  }
}
