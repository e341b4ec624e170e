import { GATEWAY } from '../../../runtime/acl/address.ts';
import { Alarm } from '../../../runtime/base/clock.ts';
import { MINUTE } from '../../../runtime/base/units.ts';
import { DeadlineAlarm } from '../../../runtime/host/deadline-alarm.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Fleet } from '../../core/devices/fleet.ts';
import { alertAbout } from '../../core/devices/trouble-alerts.ts';
import { runsFirstRelease, type Target } from '../deploy/target.ts';
import { type LocationRegistry, type Traveller, whyMissing } from '../locations/location-registry.ts';
import type { Placements } from './placements.ts';

/** Most are accounted for within seconds, and need no alert. */
const ALERT_AFTER = MINUTE;

/**
 * Agents that may be running where the gateway cannot see them: on a removed device that has not heard of that, or,
 * after a restore, on one that has not reported. Reinstalling one could duplicate it, so that waits for a report, a
 * timeout, or a new deployment.
 */
export class MissingAgents {
  readonly #alarm: DeadlineAlarm;
  readonly #reminder: Alarm;
  readonly #reported = new WeakSet<Traveller>();

  constructor(
    node: Node,
    fleet: Fleet,
    private readonly registry: LocationRegistry,
    private readonly placements: Placements,
  ) {
    const { services } = node;
    this.#alarm = new DeadlineAlarm(services, () => {
      this.giveUp(({ missingUntil = 0 }) => missingUntil <= services.time.now());
      this.resume();
    });
    this.#reminder = new Alarm(services.clock, () => {
      for (const traveller of registry.missing.filter((one) => !this.#reported.has(one))) {
        this.#reported.add(traveller);
        alertAbout(node, GATEWAY, whyMissing(traveller));
      }
    });
    fleet.removing.on((device) => this.#addAllOn(device));
    // A device that is told that it was removed ends its visitors.
    fleet.turnedAway.on((device) =>
      this.giveUp(({ ended, place, outlivesRemoval }) => ended !== null && place === device && !outlivesRemoval),
    );
  }

  resume(): void {
    for (const { missingUntil = 0 } of this.registry.missing) this.#watch(missingUntil);
  }

  add(traveller: Traveller, until: number): void {
    traveller.missingUntil ??= until;
    this.registry.save(traveller);
    this.#watch(traveller.missingUntil);
  }

  giveUp(isOver: (traveller: Traveller) => boolean): void {
    for (const traveller of this.registry.missing.filter(isOver)) {
      traveller.missingUntil = undefined;
      this.registry.save(traveller);
      if (traveller.ended) this.placements.settle(traveller, 'loss');
      else this.placements.end(traveller, 'no device has reported it since the gateway was restored.', 'loss');
    }
  }

  close(): void {
    this.#alarm.clear();
    this.#reminder.clear();
  }

  /** A device is being removed, and may go on running the agents that are at rest on it. */
  #addAllOn(device: Target): void {
    for (const traveller of this.registry.away.values()) {
      if (traveller.place !== device.name || traveller.move) continue;
      if (runsFirstRelease(device)) traveller.outlivesRemoval = true;
      if (!traveller.isCopy) this.add(traveller, traveller.journey.expiresAt);
    }
  }

  #watch(until: number): void {
    this.#alarm.watch(until);
    if (!this.#reminder.isSet) this.#reminder.set(ALERT_AFTER);
  }
}
