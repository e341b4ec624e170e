import { MidgeError } from '../../../runtime/base/errors.ts';
import { type Caller, checkReaches, formatLabels } from '../../../runtime/node/caller.ts';
import type { Target } from '../../features/deploy/target.ts';
import { narrowed, parseSelector, type Selector } from '../devices/labels.ts';
import type { Gateway } from '../gateway.ts';

/** The nodes that a caller means by `to`, of those that it may touch. */
export function select({ deployer }: Gateway, to: string, caller: Caller): { selector: Selector; targets: Target[] } {
  const selector = narrowed(parseSelector(to), caller.labels);
  for (const name of selector.names) checkReaches(caller, name);
  return { selector, targets: deployer.targetsOf(selector) };
}

export function noDevices({ labels }: Selector): MidgeError {
  const cause =
    Object.keys(labels).length > 0 ? `no device is labelled ${formatLabels(labels)}` : 'there are no devices yet';
  return new MidgeError('not-found', `${cause}. \`midge ls\` shows the fleet.`);
}
