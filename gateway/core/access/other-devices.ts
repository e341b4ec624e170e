import { GATEWAY } from '../../../runtime/acl/address.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { type Caller, isLimited } from '../../../runtime/node/api/caller.ts';

/* A token that is limited to some labels learns the name of no device outside them. */

type DeviceNames = Pick<ReadonlySet<string>, 'has'>;

/** Shown in place of a hidden device's name. It has a space, so no node can be called that. */
export const OTHER_DEVICE = 'another device';

export const nodeShownTo = (caller: Caller, node: string): string =>
  node === GATEWAY || caller.reaches(node) ? node : OTHER_DEVICE;

/** @param nodes any that the text may name though they have left the fleet */
export function textShownTo(fleet: DeviceNames, caller: Caller, text: string, ...nodes: (string | null)[]): string {
  if (!isLimited(caller)) return text;
  return text.replace(/[\w-]+/g, (word) =>
    fleet.has(word) || nodes.includes(word) ? nodeShownTo(caller, word) : word,
  );
}

/** For `catch`, on a call that may have gone to any node. */
export const rethrowFor =
  (fleet: DeviceNames, caller: Caller) =>
  (error: unknown): never => {
    throw error instanceof MidgeError ? new MidgeError(error.code, textShownTo(fleet, caller, error.message)) : error;
  };
