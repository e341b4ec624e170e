import { type Parcel, pack } from '../../acl/cbor-form.ts';
import type { Message } from '../../acl/message.ts';
import { DeadlineAlarm } from '../../host/deadline-alarm.ts';
import type { Services } from '../../host/services.ts';
import { afterStep } from '../../host/time.ts';
import type { Outbox } from '../../link/outbox.ts';
import { type Behind, returnToSender } from '../../router/router.ts';

/**
 * Takes a message out of an outbox once its deadline has passed, so that its sender hears while the link is still
 * down. One that may already have been sent stays: only its receiver can say whether it ran.
 */
export class Expiry {
  /** A sender that is moving away cannot be told here, so its messages are left for their receivers to expire. */
  isMoving: ((sender: string) => boolean) | undefined;
  readonly #alarm: DeadlineAlarm;

  constructor(
    private readonly services: Services,
    private readonly outbox: Outbox,
    private readonly behind: Behind,
  ) {
    this.#alarm = new DeadlineAlarm(services, () => this.#sweep());
  }

  /** Call it once the outbox has been restored. */
  resume(): void {
    for (const { parcel, wasSent } of this.outbox.waiting()) if (!wasSent) this.#watch(parcel.message);
  }

  add(parcel: Parcel): void {
    this.outbox.add(parcel);
    this.#watch(parcel.message);
  }

  /** The gateway's clock has been set. */
  followStep(step: number, ofEarlierBoots: number): void {
    this.outbox.amendAll((parcel, isOfThisBoot) => {
      const message = afterStep(parcel.message, isOfThisBoot ? step : ofEarlierBoots);
      return message ? pack(message) : parcel;
    });
    this.#alarm.clear();
    this.resume();
  }

  close(): void {
    this.#alarm.clear();
  }

  #watch({ replyBy }: Message): void {
    if (replyBy !== undefined) this.#alarm.watch(Date.parse(replyBy));
  }

  #sweep(): void {
    const now = this.services.time.deadlineNow();
    const expired = this.outbox.withdraw(({ message }, wasSent) => {
      if (wasSent || message.replyBy === undefined || this.isMoving?.(message.sender)) return false;
      const deadline = Date.parse(message.replyBy);
      if (deadline >= now) this.#alarm.watch(deadline);
      return deadline < now;
    });
    for (const message of expired) {
      const why = `the link was down until its deadline, ${message.replyBy}. It has not run.`;
      returnToSender(this.services.post, message, this.behind, { code: 'expired', message: why });
    }
  }
}
