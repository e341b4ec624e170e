import { setTimeout as delay } from 'node:timers/promises';
import { MidgeError } from '../../runtime/base/errors.ts';
import { type DemoFleet, TIMEOUT } from './demo-fleet.ts';
import { EARLIER, LATER, type Sighting } from './flood-reports.ts';
import { inValley } from './valley.ts';

const TEAMS = 3;
const CUT_OFF = 'team-3';
/** Each patrols its own reach of the river. */
const BOATS = [
  { device: 'boat-1', subject: 'Boat Alfa', from: 0.24, to: 0.5 },
  { device: 'boat-2', subject: 'Boat Bravo', from: 0.6, to: 0.86 },
];
const STEPS_A_REACH = 40;
const STEPS_ALREADY_TAKEN = 18;
const STEP_GAP = 2000;
const STEPS_BETWEEN_REPORTS = 5;
const MINUTES_BETWEEN_EARLIER_REPORTS = 6;

const monitorOn = (device: string): string => `status-monitor@${device}`;

/** A small flood, reported by simulated handhelds over their serial lines. */
export class Flood {
  #step = 0;

  constructor(private readonly fleet: DemoFleet) {}

  /** Resolves once there is something to see. */
  async begin(): Promise<void> {
    const { fleet } = this;
    await Promise.all([fleet.startHandhelds('team', TEAMS), fleet.startHandhelds('boat', BOATS.length)]);
    const monitor = await fleet.buildShipped('status-monitor');
    await Promise.all([
      fleet.rollOut(await fleet.buildShipped('watch'), 'gateway'),
      fleet.rollOut(await fleet.buildShipped('telemetry'), 'pi-1', { every: STEP_GAP, heartbeat: 5 * STEP_GAP }),
      fleet.rollOut(await fleet.buildShipped('sitrep'), 'role=team'),
      ...BOATS.map(({ device, subject }) => fleet.rollOut(monitor, device, { subject })),
    ]);
    await fleet.setLine(true, CUT_OFF);
    await Promise.all([this.#fileEarlierReports(), this.#launchBoats()]);
  }

  /** Never returns: the boats keep moving after the last report. */
  async unfold(): Promise<never> {
    const later = [...LATER];
    for (;;) {
      await delay(STEP_GAP);
      await this.#moveBoats().catch(ignoreRefusal);
      const sighting = this.#step % STEPS_BETWEEN_REPORTS === 0 && later.shift();
      if (!sighting) continue;
      if (sighting.team !== CUT_OFF) await this.fleet.setLine(false, CUT_OFF).catch(ignoreRefusal);
      await this.#file(sighting).catch(ignoreRefusal);
    }
  }

  async #fileEarlierReports(): Promise<void> {
    const { gateway } = this.fleet;
    for (const [index, sighting] of EARLIER.entries()) {
      const { change } = await gateway.get('reports', { limit: 1 });
      await this.#file(sighting, (EARLIER.length - 1 - index) * MINUTES_BETWEEN_EARLIER_REPORTS);
      const { reports } = await gateway.get('reports/changes', { after: change, wait: TIMEOUT });
      if (!reports[0]) throw new MidgeError('unreachable', `the report from ${sighting.team} did not arrive.`);
      if (index < EARLIER.length / 2)
        await gateway.call('POST', 'reports/:number/acknowledge', { number: reports[0].number });
    }
  }

  async #launchBoats(): Promise<void> {
    const { gateway } = this.fleet;
    const addresses = BOATS.map(({ device }) => monitorOn(device));
    await Promise.all(
      addresses.map((address) => gateway.call('POST', 'units/:address/subscription', { address, wait: TIMEOUT })),
    );
    while (this.#step < STEPS_ALREADY_TAKEN) await this.#moveBoats();
    // One is left for a click on the map to subscribe to.
    await gateway.call('DELETE', 'units/:address/subscription', { address: addresses.at(-1) as string });
  }

  async #moveBoats(): Promise<void> {
    const step = ++this.#step;
    const share = 1 - Math.abs((step % (2 * STEPS_A_REACH)) / STEPS_A_REACH - 1);
    for (const { device, from, to } of BOATS) {
      const readings = {
        position: inValley(from + (to - from) * share, -0.7),
        pulse: Math.round(88 + 9 * Math.sin(step / 3 + from * 10)),
        temperature: 36.8,
      };
      await this.fleet.request('status-monitor', 'update', readings, this.fleet.apiOf(device));
    }
  }

  async #file({ team, report }: Sighting, minutesAgo = 0): Promise<void> {
    const observedAt = Date.now() - minutesAgo * 60_000;
    await this.fleet.request('sitrep', 'file', { ...report, observedAt }, this.fleet.apiOf(team));
  }
}

/** The user is playing with the same fleet, and may have stopped an agent or removed a device. */
function ignoreRefusal(error: unknown): void {
  if (!(error instanceof MidgeError)) throw error;
}
