import { addressOf, nameOf, nameOn, nodeOf } from '../../../runtime/acl/address.ts';
import type { AgentStatus } from '../../../runtime/host/status.ts';
import type { LocationRegistry } from '../locations/location-registry.ts';
import { statusFrom } from '../locations/status.ts';
import { installHold } from './install-hold.ts';
import type { Rollout } from './rollout.ts';
import type { Target } from './target.ts';

/** Rollouts go by an agent's home. This lets them see the agent, and reach it, where it is. */
export class Whereabouts {
  constructor(
    private readonly register: LocationRegistry,
    readonly targetOf: (node: string) => Target | undefined,
  ) {}

  /** A node as it concerns one of its agents: itself, unless that agent is away. */
  viewOf(home: Target, agent: string): Target {
    const address = addressOf(agent, home.name);
    const traveller = this.register.away.get(address);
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
    return record.install ? installHold(this.register, view, record) : undefined;
  }

  /** As last reported from wherever it is, or as it set out. */
  statusOf(address: string): AgentStatus | undefined {
    const { place = nodeOf(address), move, label } = this.register.away.get(address) ?? {};
    return move && label
      ? statusFrom(nameOf(address), label)
      : this.targetOf(place)?.agents.get(nameOn(place, address));
  }

  /** @param name an agent as that node calls it */
  homeOf(node: Target, name: string): [home: Target | undefined, agent: string] {
    return name.includes('@') ? [this.targetOf(nodeOf(name)), nameOf(name)] : [node, name];
  }
}
