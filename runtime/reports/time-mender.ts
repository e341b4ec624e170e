import { type Parcel, pack } from '../acl/cbor-form.ts';
import type { NodeTime } from '../host/time.ts';
import type { Outbox } from '../link/outbox.ts';
import { withGuessesShifted } from '../telemetry/wire-form.ts';
import { hasGuessedTime, withTimeShifted } from './wire-form.ts';

/**
 * Puts right the reports, samples and deadlines that a device made before it learnt the time, and before it sends any.
 * Those of an earlier boot stay marked as guesses: nothing says how wrong its clock was.
 */
export class TimeMender {
  /** How wrong the clock was, once that is known. */
  #shift: number | undefined;

  constructor(
    private readonly time: NodeTime,
    outbox: Outbox,
  ) {
    time.onShift((shift) => {
      if (this.#shift !== undefined) return;
      this.#shift = shift;
      outbox.amend((parcel) => this.mend(parcel));
    });
  }

  /** For each message on its way to the outbox, since the time may be learnt between a turn and its commit. */
  mend(parcel: Parcel): Parcel {
    const { message } = parcel;
    if (this.#shift === undefined) return parcel;
    const isChanged = this.time.mendDeadline(message);
    const mended = hasGuessedTime(message)
      ? withTimeShifted(message, this.#shift)
      : withGuessesShifted(message, this.#shift);
    return mended || isChanged ? pack(mended ?? message) : parcel;
  }
}
