import { GATEWAY, nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import { toHex } from '../../../runtime/encoding/bytes.ts';
import type { Label } from '../../../runtime/features/mobility/snapshot.ts';
import { OWNER } from '../../../runtime/node/api/caller.ts';
import type { Deployer } from '../deploy/deployer.ts';
import { readTag } from '../deploy/tags.ts';
import type { Journey } from '../locations/location-registry.ts';
import { VISITORS_LABEL } from './admission.ts';

export type Owner = Pick<Journey, 'owner' | 'labels'>;

/**
 * Who deployed the build that an agent runs. A tag is only a device's word, so it must name a rollout of that very
 * build to that agent. If none does, any token that reaches its home may have, and it keeps to devices that all of
 * those reach: the ones with every label of its home.
 * @param origin stands in for a home at the gateway, which any token can give a posted agent
 */
export function ownerOf(deployer: Deployer, address: string, label: Label | undefined, origin = GATEWAY): Owner {
  const home = nodeOf(address);
  const placer = deployer.rollouts
    .concerning(home, nameOf(address))
    .find(({ id }) => id === readTag(label?.tag).rollout);
  if (label && placer?.record.install?.bundle === toHex(label.bundle))
    return { owner: placer.record.by, labels: placer.record.scope };
  const { [VISITORS_LABEL]: _, ...labels } = deployer.locator.targetOf(home === GATEWAY ? origin : home)?.labels ?? {};
  return { owner: Object.keys(labels).length > 0 ? UNKNOWN_OWNER : OWNER.name, labels };
}

/** No token has this name. */
export const UNKNOWN_OWNER = '(unknown)';
