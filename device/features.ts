import { GATEWAY } from '../runtime/acl/address.ts';
import { mobility } from '../runtime/features/mobility/feature.ts';
import { SIDE_LANES, stepParcel } from '../runtime/features/mobility/steps.ts';
import type { Feature } from '../runtime/node/feature.ts';
import type { Device } from './device.ts';

/** Connects the node's mobility to the gateway's migration coordinator, over the device's channel. */
const mobilityLink: Feature<Device> = {
  name: 'mobility',
  open({ node, name, channel: { outbox, intake }, expiry, reporter, refused }) {
    const moves = node.features.use(mobility);
    const { records } = moves;
    moves.connect({
      tell: (step, lane) => outbox.add(stepParcel(step, name, GATEWAY, lane)),
      busyLanes: () => outbox.busyAmong(SIDE_LANES),
      taken: () => intake.latest().map((mark) => mark?.[1] ?? 0),
    });
    expiry.isMoving = (sender) => records.frozen.has(sender);
    // The gateway decides each move, so it knows who has come and gone.
    reporter.isImplied = (agent) => records.inTransfer.has(records.addressOf(agent));
    refused.on((refusal) => refusal === 'removed' && moves.expelVisitors());
    return {};
  },
};

/** What a device adds to the features of its node. These need its channel, so they open after the node's. */
export const DEVICE_FEATURES: readonly Feature<Device>[] = [mobilityLink];
