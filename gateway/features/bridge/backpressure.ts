import type { Parcel } from '../../../runtime/acl/cbor-form.ts';
import { Alarm } from '../../../runtime/base/clock.ts';
import { Queue } from '../../../runtime/base/queue.ts';
import type { Node } from '../../../runtime/node/node.ts';

/** The longest wait is well within a peer's timeout for an answer. */
const WAIT = { pollEvery: 20, longest: 10_000 };

/** Admits one peer's messages in order, and pauses while a receiver catches up, so that no mailbox overflows. */
export class Backpressure {
  readonly #waiting = new Queue<() => void>();
  readonly #alarm: Alarm;
  /** The last message admitted, if it found a mailbox nearly full. */
  #blockedBy: { readonly parcel: Parcel; readonly since: number } | undefined;

  constructor(private readonly node: Node) {
    this.#alarm = new Alarm(node.services.clock, () => this.#release());
  }

  /** Runs `take` once all earlier messages have been admitted. */
  enter(take: () => void): void {
    this.#waiting.push(take);
    if (!this.#alarm.isSet) this.#release();
  }

  onAdmitted(parcel: Parcel): void {
    if (this.node.mustWait(parcel)) this.#blockedBy = { parcel, since: this.node.services.clock.monotonic() };
  }

  close(): void {
    this.#alarm.clear();
  }

  #release(): void {
    while (this.#waiting.length > 0 && !this.#isBlocked()) this.#waiting.shift()?.();
    if (this.#waiting.length > 0) this.#alarm.set(WAIT.pollEvery);
  }

  #isBlocked(): boolean {
    if (!this.#blockedBy) return false;
    const { parcel, since } = this.#blockedBy;
    if (this.node.services.clock.monotonic() - since < WAIT.longest && this.node.mustWait(parcel)) return true;
    this.#blockedBy = undefined;
    return false;
  }
}
