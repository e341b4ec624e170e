import { addressOf } from '../../runtime/acl/address.ts';
import { formatLabels } from '../../runtime/node/caller.ts';
import type { RolloutRecord } from '../deploying/rollout.ts';
import type { Target } from '../deploying/target.ts';
import { hasAll } from '../labels.ts';
import { whyMissing } from './missing.ts';
import type { Register } from './register.ts';

/**
 * Why a rollout's install must wait, because of where its agent is.
 * @param view the agent's home, as `Whereabouts` sees it
 */
export function installHold(register: Register, view: Target, { agent, scope }: RolloutRecord): string | undefined {
  const address = addressOf(agent, view.name);
  const traveller = register.get(address);
  if (traveller?.missingUntil !== undefined) return whyMissing(traveller);
  if (view.host && !hasAll(view.host.labels, scope))
    return `${address} is visiting a node that is not labelled ${formatLabels(scope)}. Recall it, or wait for its return.`;
  return undefined;
}
