import { GATEWAY_MANAGER } from '../../../runtime/acl/address.ts';
import type { Cancel } from '../../../runtime/base/clock.ts';
import { MidgeError, messageOf } from '../../../runtime/base/errors.ts';
import { formatDuration } from '../../../runtime/base/units.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { silenceIn } from '../../core/devices/labels.ts';
import type { Member } from '../../core/devices/member.ts';
import { isoTime } from '../../core/times.ts';
import type { Alerts } from './alerts.ts';

const FIXED_DEVICE_LIMIT = 600_000;
/** Handhelds and devices on mail are often out of touch, so that is no cause for an alert. */
const OTHER_LIMIT = 86_400_000;

/** Raises one alert each time that a device has not been heard from for too long. */
export class Silences {
  readonly #timers = new Map<Member, Cancel>();
  /** The gateway's own downtime is not a device's silence. */
  readonly #listeningSince: number;
  #isClosed = false;

  constructor(
    private readonly node: Node,
    private readonly alerts: Alerts,
  ) {
    this.#listeningSince = node.services.time.now();
  }

  /** Call it whenever a device has come, gone, or been given other labels. */
  review(member: Member): void {
    this.forget(member);
    const { lastContact, presence, record, labels, profile } = member;
    const limit = silenceIn(labels) ?? (profile.name === 'pi' && !record.mail ? FIXED_DEVICE_LIMIT : OTHER_LIMIT);
    if (this.#isClosed || presence || lastContact === undefined || !Number.isFinite(limit)) return;
    const { clock, time } = this.node.services;
    const left = Math.max(lastContact, this.#listeningSince) + limit - time.now();
    const reviewLater = (): void => this.review(member);
    if (left > 0) this.#timers.set(member, clock.after(left, reviewLater));
    else if (record.reportedSilence !== lastContact) this.#raise(member, lastContact);
  }

  forget(member: Member): void {
    this.#timers.get(member)?.();
    this.#timers.delete(member);
  }

  close(): void {
    this.#isClosed = true;
    for (const member of this.#timers.keys()) this.forget(member);
  }

  #raise(member: Member, lastContact: number): void {
    const span = formatDuration(this.node.services.time.now() - lastContact);
    const text = member.isLastContactKnown
      ? `${member.name} has been silent for ${span}, since ${isoTime(lastContact)}.`
      : `${member.name} has been silent since the gateway started, at ${isoTime(this.#listeningSince)}.`;
    member.update({ reportedSilence: lastContact });
    try {
      this.alerts.raise({ text }, GATEWAY_MANAGER, member.name);
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      this.node.notice(`${text} ${messageOf(error)}`);
    }
  }
}
