import { type Caller, isLimited } from '../../../runtime/node/api/caller.ts';
import { nodeShownTo, textShownTo } from '../../core/access/other-devices.ts';
import { hasAll } from '../../core/devices/labels.ts';
import type { Deployer } from './deployer.ts';
import type { Progress } from './progress.ts';
import type { Rollout } from './rollout.ts';

/* Rollouts as one caller may see them. */

export interface RolloutView extends Progress {
  /** Whether all its devices are within the caller's labels, as they must be to pause, resume or abort it. */
  readonly isSteerable: boolean;
}

const OTHERS = 'other devices';

export const isVisible = (deployer: Deployer, rollout: Rollout, caller: Caller): boolean =>
  hasAll(rollout.record.selector.labels, caller.labels) || deployer.progressOf(rollout, caller.reaches).total > 0;

export function mayControl({ record }: Rollout, caller: Caller): boolean {
  const { names, labels } = record.selector;
  return hasAll(labels, caller.labels) || (names.length > 0 && names.every(caller.reaches));
}

export function viewOf(deployer: Deployer, rollout: Rollout, caller: Caller): RolloutView {
  const view = { ...deployer.progressOf(rollout, caller.reaches), isSteerable: mayControl(rollout, caller) };
  if (!isLimited(caller)) return view;
  const { names } = rollout.record.selector;
  const own = names.filter(caller.reaches);
  return {
    ...view,
    to: own.length === names.length ? view.to : [own.join(), OTHERS].filter(Boolean).join(' and '),
    // An agent that has ended itself is the author of its removal.
    by: view.by.replace(/(?<=@).*/, (home) => nodeShownTo(caller, home)),
    devices: withReasonsFor(deployer, caller, view.devices),
  };
}

/** A reason may name the node that an agent is visiting, or the homes of a node's visitors. */
export function withReasonsFor<Device extends { readonly reason: string | null }>(
  { gateway: { fleet } }: Deployer,
  caller: Caller,
  devices: readonly Device[],
): Device[] {
  return devices.map((device) => ({ ...device, reason: device.reason && textShownTo(fleet, caller, device.reason) }));
}
