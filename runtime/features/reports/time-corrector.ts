import { type Parcel, pack } from '../../acl/cbor-form.ts';
import type { Message } from '../../acl/message.ts';
import type { NodeTime } from '../../host/time.ts';
import type { Outbox } from '../../link/outbox.ts';
import { withGuessesShifted } from '../telemetry/wire-form.ts';
import { guessedTimeOf, withSureTime } from './wire-form.ts';

/** A report's time as somebody typed it. `21:00` is 21:00 however wrong the clock was, and `10 min ago` is not. */
export interface TypedTime {
  /** It does not depend on the device's clock. */
  readonly isSure: boolean;
  /** The right time, if this boot's clock turns out to be `shift` behind. Nothing, if that does not settle it. */
  after(shift: number): number | undefined;
}

/**
 * Corrects the reports, samples and deadlines that a device made before it learnt the time, and before it sends any.
 * Those of an earlier boot stay marked as guesses: nothing says how wrong its clock was.
 */
export class TimeCorrector {
  /** How wrong the clock was, once that is known. */
  #shift: number | undefined;
  /** By report id, until the time is learnt. */
  readonly #typed = new Map<string | undefined, TypedTime>();

  constructor(
    private readonly time: NodeTime,
    outbox: Outbox,
    private readonly typedTimeOf: (report: Message, observedAt: number) => TypedTime | undefined,
  ) {
    time.corrected.on((shift) => {
      if (this.#shift !== undefined) return;
      this.#shift = shift;
      outbox.amend((parcel) => this.correct(parcel));
      this.#typed.clear();
    });
  }

  /** Call it for each message that enters the outbox, since the time may be learnt between a turn and its commit. */
  correct(parcel: Parcel): Parcel {
    const { message } = parcel;
    const isChanged = this.time.mendDeadline(message);
    const guess = guessedTimeOf(message);
    const mended = guess === undefined ? this.#mendSamples(message) : this.#mendReport(message, guess);
    return mended || isChanged ? pack(mended ?? message) : parcel;
  }

  #mendSamples(message: Message): Message | undefined {
    return this.#shift === undefined ? undefined : withGuessesShifted(message, this.#shift);
  }

  #mendReport(report: Message, guess: number): Message | undefined {
    const typed = this.#typed.get(report.replyWith) ?? this.typedTimeOf(report, guess);
    if (typed?.isSure) return withSureTime(report, guess);
    if (this.#shift === undefined) {
      if (typed) this.#typed.set(report.replyWith, typed);
      return undefined;
    }
    const time = typed ? typed.after(this.#shift) : guess + this.#shift;
    return time === undefined ? undefined : withSureTime(report, time);
  }
}
