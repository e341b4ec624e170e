import { GATEWAY } from '../runtime/acl/address.ts';
import type { TravelLink } from '../runtime/features/mobility/records.ts';
import { SIDE_LANES, stepParcel } from '../runtime/features/mobility/steps.ts';
import type { Channel } from '../runtime/link/channel.ts';

/** @param channel is opened after the node that needs this */
export function travelLinkOver(node: string, channel: () => Channel): TravelLink {
  return {
    tell: (step, lane) => channel().outbox.add(stepParcel(step, node, GATEWAY, lane)),
    busyLanes: () => channel().outbox.busyAmong(SIDE_LANES),
    taken: () =>
      channel()
        .intake.latest()
        .map((mark) => mark?.[1] ?? 0),
  };
}
