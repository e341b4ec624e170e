import { GATEWAY_MANAGER, GATEWAY_OPERATOR } from '../../runtime/acl/address.ts';
import { pack } from '../../runtime/acl/cbor-form.ts';
import { Alarm } from '../../runtime/clock.ts';
import { DeadlineAlarm } from '../../runtime/host/deadline-alarm.ts';
import type { Services } from '../../runtime/host/services.ts';
import { MINUTE } from '../../runtime/units.ts';
import type { Register, Traveller } from './register.ts';

/** Most are accounted for within seconds, and need no alert. */
const ALERT_AFTER = MINUTE;

/**
 * Agents that may be running where the gateway cannot see them: on a removed device that has not heard of that, or,
 * after a restore, on one that has not reported. A fresh one would make two, so it waits for news, for the time to
 * run out, or for an operator to deploy it again.
 */
export class MissingAgents {
  readonly #alarm: DeadlineAlarm;
  readonly #reminder: Alarm;
  readonly #reported = new WeakSet<Traveller>();

  constructor(
    services: Services,
    private readonly register: Register,
    private readonly onGivenUp: (traveller: Traveller) => void,
  ) {
    this.#alarm = new DeadlineAlarm(services, () => {
      this.giveUp(({ missingUntil = 0 }) => missingUntil <= services.time.now());
      this.resume();
    });
    this.#reminder = new Alarm(services.clock, () => {
      for (const traveller of register.missing.filter((one) => !this.#reported.has(one))) {
        this.#reported.add(traveller);
        raiseAlert(services, whyMissing(traveller));
      }
    });
  }

  resume(): void {
    for (const { missingUntil = 0 } of this.register.missing) this.#watch(missingUntil);
  }

  add(traveller: Traveller, until: number): void {
    traveller.missingUntil ??= until;
    this.register.save(traveller);
    this.#watch(traveller.missingUntil);
  }

  giveUp(isOver: (traveller: Traveller) => boolean): void {
    for (const traveller of this.register.missing.filter(isOver)) {
      traveller.missingUntil = undefined;
      this.register.save(traveller);
      this.onGivenUp(traveller);
    }
  }

  close(): void {
    this.#alarm.clear();
    this.#reminder.clear();
  }

  #watch(until: number): void {
    this.#alarm.watch(until);
    if (!this.#reminder.isSet) this.#reminder.set(ALERT_AFTER);
  }
}

/** What operators are told of an agent while it is missing. */
export function whyMissing({ address, place, ended, missingUntil = 0 }: Traveller): string {
  const cause = ended
    ? `${address} may still be running on ${place}, which has not heard that it was removed`
    : `${address} has moved since the gateway's backup, to a device that has not reported yet`;
  return `${cause}. It is given up at ${new Date(missingUntil).toISOString()}, or when it is deployed again.`;
}

export function raiseAlert({ post }: Services, text: string): void {
  const ends = { sender: GATEWAY_MANAGER, receivers: [GATEWAY_OPERATOR] };
  post.send(pack({ performative: 'inform', ...ends, ontology: 'midge-alert', content: { text } }));
}
