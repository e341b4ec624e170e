import { GATEWAY } from '../../../runtime/acl/address.ts';
import type { VisitorPolicy } from '../../../runtime/features/mobility/visitors.ts';
import type { Labelled } from '../../core/devices/labels.ts';

/** The label that opens a device to visitors. Its value is `all`, or names of apps with dots between. */
export const VISITORS_LABEL = 'visitors';

/**
 * A visitor brings state that its last node could have forged, so no node gets one until an operator has said so.
 * The gateway sees to this, so that it holds for a device of any release, and changes with no visit to the device.
 * @param own the gateway's policy for its own node
 * @returns why the node is not sent this app
 */
export function closedTo(app: string, { name, labels }: Labelled, own: VisitorPolicy | undefined): string | undefined {
  if (name === GATEWAY) return own?.publishers ? undefined : 'the gateway takes no visitors. Start it with --visitors.';
  const welcome = labels[VISITORS_LABEL]?.split('.') ?? [];
  if (welcome.includes('all') || welcome.includes(app)) return undefined;
  const remedy = `midge label ${name} ${VISITORS_LABEL}=${[...welcome, app].join('.')}`;
  return `${name} does not take ${app} as a visitor. Allow it with \`${remedy}\`.`;
}
