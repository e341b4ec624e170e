import { nodeOf } from '../../runtime/acl/address.ts';
import { MidgeError } from '../../runtime/errors.ts';
import { type Caller, formatLabels } from '../../runtime/node/caller.ts';
import { hasAll } from '../labels.ts';
import type { Register } from './register.ts';

/**
 * An agent is its home's to see and operate, wherever it is, and never its host's. A posted agent's home is the
 * gateway, so it and its copies go by the labels of the token that posted it.
 */
export function mayOperate(register: Register, caller: Caller, address: string): boolean {
  if (caller.reaches(nodeOf(address))) return true;
  const traveller = register.get(address);
  return traveller?.isCopy === true && hasAll(traveller.journey.labels, caller.labels);
}

export function checkMayOperate(register: Register, caller: Caller, address: string): void {
  if (mayOperate(register, caller, address)) return;
  const scope = `is for devices labelled ${formatLabels(caller.labels)}, and ${nodeOf(address)} is not one`;
  throw new MidgeError('denied', `the token "${caller.name}" ${scope}.`);
}
