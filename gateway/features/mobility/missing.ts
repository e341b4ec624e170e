import { GATEWAY } from '../../../runtime/acl/address.ts';
import { Alarm } from '../../../runtime/base/clock.ts';
import { MINUTE } from '../../../runtime/base/units.ts';
import { DeadlineAlarm } from '../../../runtime/host/deadline-alarm.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { alertAbout } from '../../core/devices/trouble-alerts.ts';
import type { LocationRegistry, Traveller } from '../locations/location-registry.ts';
import { whyMissing } from '../locations/location-registry.ts';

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
    node: Node,
    private readonly register: LocationRegistry,
    private readonly onGivenUp: (traveller: Traveller) => void,
  ) {
    const { services } = node;
    this.#alarm = new DeadlineAlarm(services, () => {
      this.giveUp(({ missingUntil = 0 }) => missingUntil <= services.time.now());
      this.resume();
    });
    this.#reminder = new Alarm(services.clock, () => {
      for (const traveller of register.missing.filter((one) => !this.#reported.has(one))) {
        this.#reported.add(traveller);
        alertAbout(node, GATEWAY, whyMissing(traveller));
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
