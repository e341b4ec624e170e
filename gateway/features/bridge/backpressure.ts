import type { Parcel } from '../../../runtime/acl/cbor-form.ts';
import { Alarm } from '../../../runtime/base/clock.ts';
import { Queue } from '../../../runtime/base/queue.ts';
import type { Node } from '../../../runtime/node/node.ts';

/** The longest is well within the time that a peer waits for an answer. */
const HOLD = { step: 20, longest: 10_000 };

/** Lets one peer's messages in, in order, and no faster than quick agents handle them, so that no backlog is refused. */
export class Backpressure {
  readonly #line = new Queue<() => void>();
  readonly #alarm: Alarm;
  /** The message that found a mailbox filling up. */
  #crowding: { readonly parcel: Parcel; readonly since: number } | undefined;

  constructor(private readonly node: Node) {
    this.#alarm = new Alarm(node.services.clock, () => this.#turn());
  }

  /** Runs `take` once all that came before it has been let in. */
  enter(take: () => void): void {
    this.#line.push(take);
    if (!this.#alarm.isSet) this.#turn();
  }

  onAdmitted(parcel: Parcel): void {
    if (this.node.mustWait(parcel)) this.#crowding = { parcel, since: this.node.services.clock.monotonic() };
  }

  close(): void {
    this.#alarm.clear();
  }

  #turn(): void {
    while (this.#line.length > 0 && !this.#isHeld()) this.#line.shift()?.();
    if (this.#line.length > 0) this.#alarm.set(HOLD.step);
  }

  #isHeld(): boolean {
    if (!this.#crowding) return false;
    const { parcel, since } = this.#crowding;
    if (this.node.services.clock.monotonic() - since < HOLD.longest && this.node.mustWait(parcel)) return true;
    this.#crowding = undefined;
    return false;
  }
}
