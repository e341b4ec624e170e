import { GATEWAY } from '../../runtime/acl/address.ts';
import type { Message } from '../../runtime/acl/message.ts';
import type { AgentStatus } from '../../runtime/host/status.ts';
import type { Node } from '../../runtime/node/node.ts';
import { isLasting } from '../../runtime/node/status-report.ts';
import type { Profile } from '../../runtime/profiles.ts';
import type { Labelled } from '../labels.ts';

/** A node that can be deployed to: a device, or the gateway itself. */
export interface Target extends Labelled {
  /** Nothing, until a device has said what it is. */
  readonly knownProfile: Profile | undefined;
  /** As last reported. */
  readonly agents: ReadonlyMap<string, AgentStatus>;
  readonly isReachable: boolean;
  /** Set if this stands for one agent's home, while that agent is on a journey: the node where it is. */
  readonly host?: Target;
  /** Takes back messages that it has not confirmed yet. */
  withdraw(isUnwanted: (message: Message) => boolean): Message[];
}

export function ownTarget({ host, services }: Node, onReport: (target: Target, agent: string) => void): Target {
  const agents = new Map(host.list().map((status) => [status.name, status]));
  const target = {
    name: GATEWAY,
    labels: {},
    knownProfile: services.profile,
    agents,
    isReachable: true,
    withdraw: () => [],
  };
  host.onStatus((status) => {
    if (!isLasting(status)) return;
    if (status.phase === 'concluded') agents.delete(status.name);
    else agents.set(status.name, status);
    onReport(target, status.name);
  });
  return target;
}
