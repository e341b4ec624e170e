import { GATEWAY, GATEWAY_MANAGER, nameOn } from '../../../runtime/acl/address.ts';
import { type Parcel, pack } from '../../../runtime/acl/cbor-form.ts';
import { linkLimitOf } from '../../../runtime/base/profiles.ts';
import { mobility } from '../../../runtime/features/mobility/feature.ts';
import type { Label } from '../../../runtime/features/mobility/snapshot.ts';
import {
  type Departure,
  type GatewayStep,
  SIDE_LANES,
  STEP_LANE,
  stepParcel,
  TRAVEL,
} from '../../../runtime/features/mobility/steps.ts';
import { LANES } from '../../../runtime/link/outbox.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Fleet } from '../../core/devices/fleet.ts';
import type { AgentLocator } from '../deploy/agent-locator.ts';
import { orderFor } from '../deploy/pending-commands.ts';
import { statusFrom } from '../locations/location-registry.ts';

/** Sends to the nodes that agents move between. The gateway's own node is called directly, so it has no busy lanes. */
export class NodeLinks {
  constructor(
    private readonly node: Node,
    private readonly fleet: Fleet,
    private readonly locator: AgentLocator,
  ) {}

  /**
   * No quota applies: a step that went missing would leave an agent frozen.
   * @returns false if it is more than that node's link carries
   */
  send(to: string, step: GatewayStep, lane = STEP_LANE): boolean {
    if (to === GATEWAY) this.node.features.use(mobility).hear(step, lane);
    const member = this.fleet.get(to);
    if (!member) return true;
    const parcel = stepParcel(step, GATEWAY, to, lane);
    const fits = parcel.bytes.length <= linkLimitOf(member.profile);
    if (fits) member.channel.outbox.add(parcel);
    return fits;
  }

  /** Gives a node an order about an agent, past any quota, and awaits no answer. */
  order(to: string, action: 'stop' | 'remove', address: string): void {
    const order = orderFor(to, action, { name: nameOn(to, address) });
    const parcel = pack({ ...order, sender: GATEWAY_MANAGER, replyWith: TRAVEL, priority: 'bulk' });
    if (to === GATEWAY) this.node.router.deliver(parcel);
    else this.fleet.get(to)?.channel.outbox.add(parcel);
  }

  post(to: string, parcel: Parcel): void {
    if (to === GATEWAY) this.node.router.deliver(parcel);
    else this.fleet.get(to)?.post(parcel);
  }

  /** The lanes in which something may reach a node later than a step that is sent now. */
  busyTowards(node: string): number[] {
    return this.fleet.get(node)?.channel.outbox.busyAmong(SIDE_LANES) ?? [];
  }

  /** The lanes in which something may be under way to or from the node that an agent has left. */
  unsettledAt(node: string, { busy, taken }: Departure): number[] {
    const outbox = this.fleet.get(node)?.channel.outbox;
    return outbox ? LANES.filter((lane) => busy.includes(lane) || taken[lane] !== outbox.end(lane)) : [];
  }

  /** A device does not report an agent that comes or goes by a move. */
  noteAgent(node: string, address: string, label: Label | null): void {
    const name = nameOn(node, address);
    this.locator.targetOf(node)?.noteAgent(name, label ? statusFrom(name, label) : undefined);
  }

  has(node: string): boolean {
    return node === GATEWAY || this.fleet.has(node);
  }
}
