import { GATEWAY, nodeOf } from '../../../runtime/acl/address.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { type Caller, checkReaches, formatLabels } from '../../../runtime/node/api/caller.ts';
import type { Fleet } from '../../core/devices/fleet.ts';
import { hasAll } from '../../core/devices/labels.ts';
import type { LocationRegistry } from './location-registry.ts';

/**
 * Access to an agent follows its home node, never the node that it visits. A posted agent's home is the gateway, so it
 * and its copies go by the labels of the token that posted it.
 */
export function mayOperate(registry: LocationRegistry, caller: Caller, address: string): boolean {
  if (caller.reaches(nodeOf(address))) return true;
  const traveller = registry.get(address);
  return traveller?.isCopy === true && hasAll(traveller.journey.labels, caller.labels);
}

/** In this order, since the error for an unknown device suggests names from the whole fleet. */
export function checkDestination(fleet: Fleet, caller: Caller, node: string): void {
  checkReaches(caller, node);
  if (node !== GATEWAY) fleet.find(node);
}

export function checkMayOperate(registry: LocationRegistry, caller: Caller, address: string): void {
  if (mayOperate(registry, caller, address)) return;
  const scope = `is for devices labelled ${formatLabels(caller.labels)}, and ${nodeOf(address)} is not one`;
  throw new MidgeError('denied', `the token "${caller.name}" ${scope}.`);
}
