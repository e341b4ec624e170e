import { MidgeError } from '../../base/errors.ts';
import type { Manifest } from '../../bundle/manifest.ts';
import { hasGrant } from '../../host/grants.ts';
import type { Drivers, IoUse } from './drivers.ts';

/** The node's inputs, outputs or calls that a manifest's grants cover. */
export function grantedNames(drivers: Drivers | undefined, manifest: Manifest, use: IoUse): string[] {
  return drivers?.names(use).filter((name) => hasGrant(manifest, `io:${use}:`, name)) ?? [];
}

/** Throws if a grant names an input, output or call that the node lacks. */
export function checkDrivers(drivers: Drivers | undefined, { name, grants }: Manifest): void {
  for (const [kind, use, point = '*'] of grants.map((grant) => grant.split(':'))) {
    if (kind !== 'io' || point.includes('*') || drivers?.has(use as IoUse, point)) continue;
    throw new MidgeError(
      'not-found',
      `${name} needs to ${use} "${point}", which this node does not have. Name it in the device's --config file.`,
    );
  }
}
