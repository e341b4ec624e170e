import { MidgeError } from '../../../runtime/base/errors.ts';
import { route } from '../../../runtime/node/api.ts';
import type { Labels } from '../../../runtime/node/caller.ts';
import type { TokenRecord } from '../../core/access/tokens.ts';
import type { Invite } from '../../core/devices/invites.ts';
import type { Gateway } from '../../core/gateway.ts';
import type { RolloutSummary } from '../deploy/progress.ts';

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

export const restorationRoutes = (gateway: Gateway) => [
  /** Lists what a gateway that was restored from a backup will let in once that is confirmed. */
  route('GET', '/v1/restore', 'admin', {}, () => reviewOf(gateway)),

  /** Lets the devices and tokens of a restored gateway in. */
  route('POST', '/v1/restore/confirm', 'admin', {}, (_, { record }): RestoreReview => {
    const review = reviewOf(gateway);
    const { devices, tokens, invites } = review;
    record('confirm restore', `${devices.length} devices, ${tokens.length} tokens, ${invites.length} join tokens`);
    gateway.restoration.confirm();
    return review;
  }),
];

function reviewOf({ restoration, fleet, tokens, deployer, node }: Gateway): RestoreReview {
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
      .map((rollout) => {
        const { devices: _, ...summary } = deployer.progressOf(rollout);
        return summary;
      }),
  };
}
