import { OWNER } from '../../../runtime/node/api/caller.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { defineValue } from '../../../runtime/store/table.ts';
import type { Lockdown } from '../../core/access/lockdown.ts';
import type { Fleet } from '../../core/devices/fleet.ts';
import type { Member } from '../../core/devices/member.ts';
import { alertAboutGateway } from '../../core/devices/trouble-alerts.ts';
import type { Alerts } from '../alerts/alerts.ts';
import { adviceOn } from '../deploy/advice.ts';
import type { Deployer, Findings } from '../deploy/deployer.ts';
import type { Census } from '../mobility/census.ts';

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
  #mark: RestoreMark | undefined;
  #hasSuspected = false;
  /** Of those that devices have reported. */
  #latestTrustList = 0;

  constructor(
    private readonly node: Node,
    private readonly fleet: Fleet,
    private readonly deployer: Deployer,
    private readonly lockdown: Lockdown,
    private readonly census: Census,
    private readonly alerts: Alerts,
  ) {}

  async restore(): Promise<void> {
    const { journal, time } = this.node.services;
    const stored = await RESTORE_MARK.get(journal);
    if (!stored) return;
    const { isConfirmed, startedAt } = stored;
    this.#set(isConfirmed ? undefined : { isConfirmed, startedAt: startedAt ?? time.now() });
    if (!isConfirmed) this.lockdown.begin(UNCONFIRMED);
    if (startedAt === undefined) this.#begin();
    else this.node.notice(UNCONFIRMED, 'error');
  }

  /**
   * A device has told the gateway things that it no longer knows, as after a folder was copied back or a database
   * failed over. One device's claim must not lock the others out.
   */
  suspect(device: Member): void {
    const cause = this.deployer.resync.causeFor(device.name);
    if (cause === 'restore' || cause === 'claim') return;
    this.deployer.doubt(device, 'claim');
    this.census.doubt(device.name);
    if (this.#hasSuspected) return;
    this.#hasSuspected = true;
    alertAboutGateway(
      this.node,
      `${device.name} says that this gateway's data is an older copy. If it is, devices that were removed since and tokens that were revoked are good again: check \`midge ls\`, \`midge token list\` and \`midge rollout list\`.`,
    );
  }

  /** Leaves to the owner what a device's report cannot settle. */
  applyFindings(device: string, { outdated, trustList }: Findings): void {
    for (const rollout of outdated) {
      const { id, agent } = rollout.record;
      rollout.pause(`${agent} was changed, moved or removed on one of its devices after the backup.`);
      const advice = adviceOn(this.deployer.progressOf(rollout));
      alertAboutGateway(this.node, [`Rollout ${id} goes to no more devices.`, ...advice].join(' '));
    }
    // A device keeps what a list says and not the signed list, so it cannot give that back.
    const own = this.deployer.trust.current.number;
    if (trustList > Math.max(own, this.#latestTrustList)) {
      this.#latestTrustList = trustList;
      const danger = 'so the gateway and new devices may trust a key that has been revoked';
      alertAboutGateway(
        this.node,
        `${device} has trust list ${trustList} and the gateway only ${own}, ${danger}. Run \`midge trust push\`.`,
      );
    }
  }

  /** Undefined unless a restore is waiting to be confirmed. */
  get waitingSince(): number | undefined {
    return this.#mark?.startedAt;
  }

  confirm(): void {
    this.#set(undefined);
    for (const { text, number } of this.alerts.list(OWNER))
      if (text === UNCONFIRMED) this.alerts.acknowledge(number, OWNER);
    this.lockdown.end();
  }

  #begin(): void {
    for (const device of this.fleet.members) if (device.record.key) this.deployer.doubt(device, 'restore');
    this.census.doubtAll();
    if (!this.#mark) return;
    this.deployer.pauseUnfinished();
    alertAboutGateway(this.node, UNCONFIRMED);
  }

  #set(mark: RestoreMark | undefined): void {
    const { journal } = this.node.services;
    this.#mark = mark;
    if (mark) RESTORE_MARK.put(journal, mark);
    else RESTORE_MARK.delete(journal);
  }
}
