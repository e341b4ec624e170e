import { addressOf, nameOf, nameOn, nodeOf } from '../../../runtime/acl/address.ts';
import type { AgentStatus } from '../../../runtime/host/status.ts';
import type { LocationRegistry } from '../locations/location-registry.ts';
import { statusFrom } from '../locations/status.ts';
import { installHold } from './install-hold.ts';
import type { Rollout } from './rollout.ts';
import type { Target } from './target.ts';

/** Rollouts select an agent by its home node. This finds the agent while it is away from there. */
export class Whereabouts {
  constructor(
    private readonly registry: LocationRegistry,
    readonly targetOf: (node: string) => Target | undefined,
  ) {}

  /** A node as it concerns one of its agents: itself, unless that agent is away. */
  viewOf(home: Target, agent: string): Target {
    const address = addressOf(agent, home.name);
    const traveller = this.registry.away.get(address);
    const host = traveller && this.targetOf(traveller.place);
    if (!host) return home;
    const status = host.agents.get(nameOn(host.name, address));
    return {
      name: home.name,
      labels: home.labels,
      knownProfile: host.knownProfile,
      agents: new Map(status ? [[agent, { ...status, name: agent }]] : []),
      isReachable: host.isReachable && !traveller.move && status !== undefined,
      withdraw: (isUnwanted) => host.withdraw(isUnwanted),
      host,
    };
  }

  /** Why a rollout's install must wait, because of where its agent is. */
  holdOn(view: Target, { record }: Rollout): string | undefined {
    return record.install ? installHold(this.registry, view, record) : undefined;
  }

  /** Its status as last reported from wherever it is, or else as it was when it left. */
  statusOf(address: string): AgentStatus | undefined {
    const { place = nodeOf(address), move, label } = this.registry.away.get(address) ?? {};
    return move && label
      ? statusFrom(nameOf(address), label)
      : this.targetOf(place)?.agents.get(nameOn(place, address));
  }

  /** @param name an agent as that node calls it */
  homeOf(node: Target, name: string): [home: Target | undefined, agent: string] {
    return name.includes('@') ? [this.targetOf(nodeOf(name)), nameOf(name)] : [node, name];
  }
}
