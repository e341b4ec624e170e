import { addressOf } from '../../../runtime/acl/address.ts';
import { formatLabels } from '../../../runtime/node/api/caller.ts';
import { hasAll } from '../../core/devices/labels.ts';
import type { LocationRegistry } from '../locations/location-registry.ts';
import { whyMissing } from '../locations/location-registry.ts';
import type { RolloutRecord } from './rollout.ts';
import { runsFirstRelease, type Target } from './target.ts';

/**
 * Why a rollout's install must wait, because of where its agent is.
 * @param view the agent's home, as `Whereabouts` sees it
 */
export function installHold(
  registry: LocationRegistry,
  view: Target,
  { agent, scope }: RolloutRecord,
): string | undefined {
  const address = addressOf(agent, view.name);
  const traveller = registry.get(address);
  if (traveller?.missingUntil !== undefined) return whyMissing(traveller);
  const { host } = view;
  if (!host || host.name === view.name) return undefined;
  const visiting = (node: string): string =>
    `${address} is visiting a node ${node}. Recall it, or wait for its return.`;
  if (!hasAll(host.labels, scope)) return visiting(`that is not labelled ${formatLabels(scope)}`);
  // That release would raise its floor, and then refuse the versions that its own agents run.
  return runsFirstRelease(host) ? visiting('of release 0.1.0') : undefined;
}
