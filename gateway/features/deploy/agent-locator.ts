import { addressOf, GATEWAY, nameOf, nameOn, nodeOf } from '../../../runtime/acl/address.ts';
import type { AgentStatus } from '../../../runtime/host/status.ts';
import { formatLabels } from '../../../runtime/node/api/caller.ts';
import type { Fleet } from '../../core/devices/fleet.ts';
import { hasAll, type Selector } from '../../core/devices/labels.ts';
import { type LocationRegistry, statusFrom, whyMissing } from '../locations/location-registry.ts';
import type { Rollout } from './rollout.ts';
import { type NodeTarget, runsFirstRelease, type Target } from './target.ts';

/** Finds the nodes that a rollout selects. It selects an agent by its home, so this also finds one that is away. */
export class AgentLocator {
  constructor(
    private readonly registry: LocationRegistry,
    private readonly fleet: Fleet,
    readonly own: NodeTarget,
  ) {}

  targetOf(node: string): NodeTarget | undefined {
    return node === GATEWAY ? this.own : this.fleet.get(node);
  }

  /** Throws if the selector names a device that does not exist. */
  select(selector: Selector): Target[] {
    return this.fleet.select(selector, this.own);
  }

  /** The nodes that a rollout could select, whatever their labels. */
  candidatesOf({ record }: Rollout): Target[] {
    const { names } = record.selector;
    return names.length === 0 ? [...this.fleet.members] : names.flatMap((name) => this.targetOf(name) ?? []);
  }

  viewsFor(rollout: Rollout): Target[] {
    return this.candidatesOf(rollout).map((target) => this.viewOf(target, rollout.record.agent));
  }

  /** The home node itself or, while the agent is away, a stand-in that has the home's labels and the host's state. */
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
  holdOn({ name: home, host }: Target, { record: { agent, install, scope } }: Rollout): string | undefined {
    if (!install) return undefined;
    const address = addressOf(agent, home);
    const traveller = this.registry.get(address);
    if (traveller?.missingUntil !== undefined) return whyMissing(traveller);
    if (!host || host.name === home) return undefined;
    const visiting = (node: string): string =>
      `${address} is visiting a node ${node}. Recall it, or wait for its return.`;
    if (!hasAll(host.labels, scope)) return visiting(`that is not labelled ${formatLabels(scope)}`);
    // That release would raise its floor, and then refuse the versions that its own agents run.
    return runsFirstRelease(host) ? visiting('of release 0.1.0') : undefined;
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
