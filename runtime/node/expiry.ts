import { nodeOf } from '../acl/address.ts';
import { type Parcel, pack } from '../acl/cbor-form.ts';
import type { Message } from '../acl/message.ts';
import { bounce, type Failure, isComplaint } from '../acl/replies.ts';
import { Alarm } from '../clock.ts';
import type { Services } from '../host/services.ts';
import type { Outbox } from '../link/outbox.ts';

/** The outbox is searched no more often than this. */
const LEAST_GAP = 250;

/** Tells a message's sender that it will not reach those of its receivers that are behind one link. */
export function returnToSender(
  services: Services,
  message: Message,
  isBehind: (node: string) => boolean,
  failure: Failure,
): void {
  if (isComplaint(message)) return;
  for (const receiver of new Set(message.receivers)) {
    // An agent that is away from home is the only receiver of its copy, wherever that waits.
    if (message.receivers.length === 1 || isBehind(nodeOf(receiver)))
      services.post.send(pack(bounce(message, receiver, failure)));
  }
}

/**
 * Takes a message out of an outbox once its deadline has passed, so that its sender hears while the link is still
 * down. One that may already have been sent stays: only its receiver can say whether it ran.
 */
export class Expiry {
  readonly #alarm: Alarm;
  #next = Number.POSITIVE_INFINITY;

  constructor(
    private readonly services: Services,
    private readonly outbox: Outbox,
    private readonly isBehind: (node: string) => boolean,
    /** A sender that is moving away could not be told here, so its receiver will tell it. */
    private readonly isMoving: (sender: string) => boolean = () => false,
  ) {
    this.#alarm = new Alarm(services.clock, () => this.#sweep());
  }

  post(parcel: Parcel): void {
    this.outbox.add(parcel);
    const { replyBy } = parcel.message;
    if (replyBy !== undefined) this.#plan(Date.parse(replyBy));
  }

  close(): void {
    this.#alarm.clear();
  }

  #plan(deadline: number): void {
    if (deadline >= this.#next || !this.services.time.isKnown) return;
    this.#next = deadline;
    this.#alarm.set(Math.max(LEAST_GAP, deadline + 1 - this.services.time.now()));
  }

  #sweep(): void {
    const now = this.services.time.now();
    let next = Number.POSITIVE_INFINITY;
    const expired = this.outbox.withdraw(({ message }, wasSent) => {
      if (wasSent || message.replyBy === undefined || this.isMoving(message.sender)) return false;
      const deadline = Date.parse(message.replyBy);
      if (deadline >= now) next = Math.min(next, deadline);
      return deadline < now;
    });
    this.#next = Number.POSITIVE_INFINITY;
    this.#plan(next);
    for (const message of expired) {
      const failure = {
        code: 'expired',
        message: `the link was down until its deadline, ${message.replyBy}. It has not run.`,
      } as const;
      returnToSender(this.services, message, this.isBehind, failure);
    }
  }
}
