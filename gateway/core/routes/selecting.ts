import { GATEWAY } from '../../../runtime/acl/address.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { type Caller, checkReaches, formatLabels } from '../../../runtime/node/api/caller.ts';
import type { Fleet } from '../devices/fleet.ts';
import { type Labelled, narrowed, parseSelector, type Selector } from '../devices/labels.ts';

/** What a caller means by `to`, narrowed to the devices that it may touch. */
export function selectorFor(to: string, caller: Caller): Selector {
  const selector = narrowed(parseSelector(to), caller.labels);
  for (const name of selector.names) checkReaches(caller, name);
  return selector;
}

export const OWN_NODE: Labelled = { name: GATEWAY, labels: {} };

/** The nodes that a caller means by `to`. Throws if there are none. */
export function selectSome(fleet: Fleet, to: string, caller: Caller): Labelled[] {
  const selector = selectorFor(to, caller);
  const nodes = fleet.select(selector, OWN_NODE);
  if (nodes.length === 0) throw noDevices(selector);
  return nodes;
}

export function noDevices({ labels }: Selector): MidgeError {
  const cause =
    Object.keys(labels).length > 0 ? `no device is labelled ${formatLabels(labels)}` : 'there are no devices yet';
  return new MidgeError('not-found', `${cause}. \`midge ls\` shows the fleet.`);
}
