import { OWNER } from '../../../runtime/node/api/caller.ts';
import { defineValue } from '../../../runtime/store/table.ts';
import type { Member } from '../../core/devices/member.ts';
import { alertAboutGateway } from '../../core/devices/trouble-alerts.ts';
import type { Gateway } from '../../core/gateway.ts';
import type { Alerts } from '../alerts/alerts.ts';
import { adviceOn } from '../deploy/advice.ts';
import type { Deployer } from '../deploy/deployer.ts';
import { isSettled } from '../deploy/progress.ts';
import type { Findings } from '../deploy/resync.ts';
import type { LocationRecovery } from '../mobility/location-recovery.ts';

/** The row that `midge restore` adds to a backup's own. */
export const RESTORE_MARK = defineValue<RestoreMark>('restore');

type RestoreMark = {
  readonly isConfirmed: boolean;
  /** When a gateway first ran on it. */
  readonly startedAt?: number;
};

const UNCONFIRMED =
  'this gateway has been restored from a backup, and lets in no device or named token until its owner confirms them. Run `midge restore` to see what waits.';

/**
 * A gateway that has been restored from a backup. It cannot know which devices were removed since, or which tokens
 * revoked, and their holders cannot be asked. So it lets none in until its owner has confirmed them.
 */
export class Restoration {
  /** Undefined unless a restore is waiting to be confirmed. */
  waitingSince: number | undefined;
  #hasSuspected = false;
  /** The highest number that a device has reported. */
  #latestTrustList = 0;

  constructor(
    private readonly gateway: Gateway,
    private readonly deployer: Deployer,
    private readonly recovery: LocationRecovery,
    private readonly alerts: Alerts,
  ) {}

  async restore(): Promise<void> {
    const { journal, time } = this.gateway.node.services;
    const stored = await RESTORE_MARK.get(journal);
    if (!stored) return;
    const { isConfirmed, startedAt } = stored;
    if (isConfirmed) RESTORE_MARK.delete(journal);
    else {
      this.waitingSince = startedAt ?? time.now();
      RESTORE_MARK.put(journal, { isConfirmed, startedAt: this.waitingSince });
      this.gateway.lockdown.begin(UNCONFIRMED);
    }
    if (startedAt === undefined) this.#begin();
    else this.gateway.node.notice(UNCONFIRMED, 'error');
  }

  /**
   * A device claims that the gateway has lost messages, as after a folder was copied back or a database failed
   * over. One device's claim must not lock the others out.
   */
  suspect(device: Member): void {
    const cause = this.deployer.resync.causeFor(device.name);
    if (cause === 'restore' || cause === 'claim') return;
    this.deployer.resync.begin(device, 'claim');
    this.recovery.doubt(device.name);
    if (this.#hasSuspected) return;
    this.#hasSuspected = true;
    alertAboutGateway(
      this.gateway.node,
      `${device.name} says that this gateway's data is an older copy. If it is, devices that were removed since and tokens that were revoked are good again: check \`midge ls\`, \`midge token list\` and \`midge rollout list\`.`,
    );
  }

  /** Alerts the owner to what a device's report shows to have been lost. */
  applyFindings(device: string, { outdated, trustList }: Findings): void {
    for (const rollout of outdated) {
      const { id, agent } = rollout.record;
      rollout.pause(`${agent} was changed, moved or removed on one of its devices after the backup.`);
      const advice = adviceOn(this.deployer.progressOf(rollout));
      alertAboutGateway(this.gateway.node, [`Rollout ${id} goes to no more devices.`, ...advice].join(' '));
    }
    // A device keeps only a list's contents, so the gateway cannot recover the signed list from it.
    const own = this.deployer.trust.current.number;
    if (trustList > Math.max(own, this.#latestTrustList)) {
      this.#latestTrustList = trustList;
      const danger = 'so the gateway and new devices may trust a key that has been revoked';
      alertAboutGateway(
        this.gateway.node,
        `${device} has trust list ${trustList} and the gateway only ${own}, ${danger}. Run \`midge trust push\`.`,
      );
    }
  }

  confirm(): void {
    this.waitingSince = undefined;
    RESTORE_MARK.delete(this.gateway.node.services.journal);
    for (const { text, number } of this.alerts.list(OWNER))
      if (text === UNCONFIRMED) this.alerts.acknowledge(number, OWNER);
    this.gateway.lockdown.end();
  }

  #begin(): void {
    for (const device of this.gateway.fleet.members)
      if (device.record.key) this.deployer.resync.begin(device, 'restore');
    this.recovery.doubtAll();
    if (this.waitingSince === undefined) return;
    for (const rollout of this.deployer.rollouts.all) {
      if (!rollout.isLive || isSettled(this.deployer.progressOf(rollout))) continue;
      rollout.pause('it was under way when the backup was made, and may have been halted or aborted since.');
      this.deployer.withdrawOrders(rollout);
    }
    alertAboutGateway(this.gateway.node, UNCONFIRMED);
  }
}
