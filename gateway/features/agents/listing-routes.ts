import * as v from 'valibot';
import { addressOn, GATEWAY } from '../../../runtime/acl/address.ts';
import type { AgentStatus } from '../../../runtime/host/status.ts';
import type { Caller } from '../../../runtime/node/api/caller.ts';
import { route } from '../../../runtime/node/api/route.ts';
import { DeviceQueue, type QueueSummary } from '../../core/devices/device-queue.ts';
import { type DeviceStatus, statusOf } from '../../core/devices/device-status.ts';
import type { Member } from '../../core/devices/member.ts';
import type { Gateway } from '../../core/gateway.ts';
import { OWN_NODE, selectorFor } from '../../core/routes/selecting.ts';
import type { Deployer } from '../deploy/deployer.ts';
import { nextStep } from '../deploy/next-step.ts';
import { mayOperate } from '../locations/access.ts';
import type { LocationRegistry } from '../locations/location-registry.ts';

/** What a device will be told to do about an agent when it is next reached. */
export interface WaitingDeployment {
  readonly rollout: number;
  readonly agent: string;
  readonly action: 'install' | 'remove' | 'park';
  readonly version: string | null;
}

export interface ListedDevice extends DeviceStatus, QueueSummary {
  /** None while it is online. */
  readonly deployments: readonly WaitingDeployment[];
}

export interface Listing {
  readonly devices: readonly ListedDevice[];
  /** The gateway's own. */
  readonly agents: readonly AgentStatus[];
  /** Packets that belonged to no device. */
  readonly dropped: number;
}

export function listingRoutes(gateway: Gateway, deployer: Deployer, registry: LocationRegistry) {
  const { fleet, node } = gateway;
  const listed = (member: Member, caller: Caller): ListedDevice => ({
    ...statusOf(member),
    agents: [...member.agents.values()].filter(({ name }) =>
      mayOperate(registry, caller, addressOn(member.name, name)),
    ),
    deployments: member.presence ? [] : deploymentsFor(deployer, member),
    ...new DeviceQueue(node, member, caller).summary(),
  });
  return [
    /** Lists devices and their agents, as last reported. */
    route('GET', '/v1/devices', 'read', { to: v.optional(v.string(), 'all') }, ({ to }, { caller }): Listing => {
      const names = fleet.select(selectorFor(to, caller), OWN_NODE).map(({ name }) => name);
      const showsOwn = caller.reaches(GATEWAY) && (to === 'all' || names.includes(GATEWAY));
      return {
        devices: names.filter((name) => name !== GATEWAY).map((name) => listed(fleet.find(name), caller)),
        agents: showsOwn ? node.host.list() : [],
        dropped: showsOwn ? gateway.dropped : 0,
      };
    }),
  ];
}

function deploymentsFor({ rollouts, locator }: Deployer, member: Member): WaitingDeployment[] {
  return [...rollouts.agentsFor(member.name)].flatMap((agent) => {
    const view = locator.viewOf(member, agent);
    // An agent that is away gets its orders where it is.
    const step = view.host ? undefined : nextStep(rollouts.concerning(member.name, agent), view, agent);
    const version = step?.action === 'install' ? step.install.version : null;
    return step ? { rollout: step.rollout.id, agent, action: step.action, version } : [];
  });
}
