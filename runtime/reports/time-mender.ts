import { type Parcel, pack } from '../acl/cbor-form.ts';
import type { NodeTime } from '../host/time.ts';
import type { Outbox } from '../link/outbox.ts';
import { hasGuessedTime, withTimeShifted } from './wire-form.ts';

/**
 * Puts right the reports that a device filed before it learnt the time, which it does before it sends any of them.
 * Those of an earlier boot stay marked as guesses: nothing says how wrong its clock was.
 */
export class TimeMender {
  /** How wrong the clock was, once that is known. */
  #shift: number | undefined;

  constructor(time: NodeTime, outbox: Outbox) {
    time.onShift((shift) => {
      if (this.#shift !== undefined) return;
      this.#shift = shift;
      outbox.amend((parcel) => this.mend(parcel));
    });
  }

  /** For each message on its way to the outbox, since the time may be learnt between a turn and its commit. */
  mend(parcel: Parcel): Parcel {
    const { message } = parcel;
    return this.#shift !== undefined && hasGuessedTime(message) ? pack(withTimeShifted(message, this.#shift)) : parcel;
  }
}
