import { GATEWAY } from '../../acl/address.ts';
import type { Channel } from '../../link/channel.ts';
import type { MigrationLink } from './records.ts';
import { SIDE_LANES, stepParcel } from './steps.ts';

/** A device's link to the migration coordinator. */
export function linkOver({ outbox, intake }: Channel, node: string): MigrationLink {
  return {
    tell: (step, lane) => outbox.add(stepParcel(step, node, GATEWAY, lane)),
    busyLanes: () => outbox.busyAmong(SIDE_LANES),
    taken: () => intake.latest().map((mark) => mark?.[1] ?? 0),
  };
}
