import { addressOf, nameOf, nodeOf } from '../../runtime/acl/address.ts';
import { nameOn } from '../travel/ports.ts';
import type { Register } from '../travel/register.ts';
import type { Target } from './target.ts';

/** Rollouts go by an agent's home. This lets them see the agent, and reach it, where it is. */
export class Whereabouts {
  constructor(
    private readonly register: Register,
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

  /** @param name an agent as that node calls it */
  homeOf(node: Target, name: string): [home: Target | undefined, agent: string] {
    return name.includes('@') ? [this.targetOf(nodeOf(name)), nameOf(name)] : [node, name];
  }
}
