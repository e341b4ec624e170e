import { MidgeError } from '../../../runtime/base/errors.ts';
import type { Labels } from '../../../runtime/node/api/caller.ts';
import { route } from '../../../runtime/node/api/route.ts';
import type { CopyableStore } from '../../../runtime/store/store.ts';
import type { TokenRecord } from '../../core/access/tokens.ts';
import { Download } from '../../core/api/download.ts';
import type { Invite } from '../../core/devices/invites.ts';
import type { Gateway } from '../../core/gateway.ts';
import type { Deployer } from '../deploy/deployer.ts';
import { type RolloutSummary, withoutDevices } from '../deploy/progress.ts';
import type { Restoration } from './restoration.ts';

/** What a restored gateway has from its backup, which may have been taken away since. */
export interface RestoreReview {
  readonly waitingSince: string;
  readonly devices: readonly { readonly name: string; readonly labels: Labels }[];
  readonly tokens: readonly TokenRecord[];
  /** The join tokens that could still be used. */
  readonly invites: readonly Invite[];
  /** The gateway's own. */
  readonly agents: readonly string[];
  /** The number of the latest trust list. */
  readonly trustList: number;
  /** These stay paused until each is resumed. */
  readonly rollouts: readonly RolloutSummary[];
}

export const backupRoutes = (gateway: Gateway, restoration: Restoration, deployer: Deployer) => [
  /** Gives a backup, which holds the gateway's keys. */
  route('GET', '/v1/backup', 'admin', {}, async (_, { caller, record }) => {
    const { node, machine, options } = gateway;
    record('back up', 'the gateway');
    // On a full disk, this may be the only trace that lasts.
    node.notice(`the token "${caller.name}" is taking a backup.`, 'info');
    const { backupOf } = await import('./backup.ts');
    // Only a gateway on a real store, with a folder, serves its API.
    return new Download(
      'midge.backup',
      'application/gzip',
      backupOf(machine.store as CopyableStore, options.data as string),
    );
  }),

  /** Lists what a gateway that was restored from a backup will let in once that is confirmed. */
  route('GET', '/v1/restore', 'admin', {}, () => reviewOf(gateway, restoration, deployer)),

  /** Lets the devices and tokens of a restored gateway in. */
  route('POST', '/v1/restore/confirm', 'admin', {}, (_, { record }): RestoreReview => {
    const review = reviewOf(gateway, restoration, deployer);
    const { devices, tokens, invites } = review;
    record('confirm restore', `${devices.length} devices, ${tokens.length} tokens, ${invites.length} join tokens`);
    restoration.confirm();
    return review;
  }),
];

function reviewOf({ fleet, tokens, node }: Gateway, restoration: Restoration, deployer: Deployer): RestoreReview {
  const { waitingSince } = restoration;
  if (waitingSince === undefined)
    throw new MidgeError('not-found', 'this gateway has no restore that waits to be confirmed.');
  return {
    waitingSince: new Date(waitingSince).toISOString(),
    devices: [...fleet.members].filter(({ record }) => record.key).map(({ name, labels }) => ({ name, labels })),
    tokens: tokens.list(),
    invites: fleet.invites.live,
    agents: node.host.list().map(({ name }) => name),
    trustList: deployer.trust.current.number,
    rollouts: deployer.rollouts.all
      .filter(({ record }) => record.state === 'paused')
      .map((rollout) => withoutDevices(deployer.progressOf(rollout))),
  };
}
