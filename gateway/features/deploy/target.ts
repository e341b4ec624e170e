import { GATEWAY } from '../../../runtime/acl/address.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import type { Profile } from '../../../runtime/base/profiles.ts';
import type { AgentStatus } from '../../../runtime/host/status.ts';
import { isLasting } from '../../../runtime/node/manager/status-report.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Labelled } from '../../core/devices/labels.ts';

/** A node that can be deployed to: a device, or the gateway itself. */
export interface Target extends Labelled {
  /** Undefined until a device has reported its profile. */
  readonly knownProfile: Profile | undefined;
  /** As last reported. */
  readonly agents: ReadonlyMap<string, AgentStatus>;
  readonly isReachable: boolean;
  /** What a device has said of itself. */
  readonly record?: { readonly release?: string };
  /** When a device was last heard from. */
  readonly lastContact?: number;
  /** Set in the view of an agent that is on a journey: the node where it is. */
  readonly host?: Target;
  /** Takes back messages that it has not confirmed yet. */
  withdraw(isUnwanted: (message: Message) => boolean): Message[];
}

export const runsFirstRelease = ({ record }: Target): boolean => record?.release === '0.1.0';

export interface NodeTarget extends Target {
  /** Takes note of an agent that has come or gone by a move, which the gateway knows before the node does. */
  noteAgent(name: string, status: AgentStatus | undefined): void;
}

export function ownTarget({ host, services }: Node, onReport: (target: Target, agent: string) => void): NodeTarget {
  const agents = new Map(host.list().map((status) => [status.name, status]));
  const target = {
    name: GATEWAY,
    labels: {},
    knownProfile: services.profile,
    agents,
    isReachable: true,
    withdraw: () => [],
    noteAgent: (name: string, status: AgentStatus | undefined) =>
      void (status ? agents.set(name, status) : agents.delete(name)),
  };
  host.onStatus((status) => {
    if (!isLasting(status)) return;
    target.noteAgent(status.name, status.phase === 'concluded' ? undefined : status);
    onReport(target, status.name);
  });
  return target;
}
