import type { AgentStatus } from '../runtime/host/status.ts';
import type { Labels } from '../runtime/node/caller.ts';
import type { Member } from './member.ts';

/** What `midge ls` shows of a device. */
export interface DeviceStatus {
  readonly name: string;
  readonly state: 'invited' | 'online' | 'offline' | 'by-mail';
  readonly labels: Labels;
  readonly profile: string | null;
  readonly release: string | null;
  readonly link: string | null;
  /** The gateway that has its session, if several share the fleet. */
  readonly gateway: string | null;
  readonly lastContact: string | null;
  /** Messages that are waiting for it at the gateway. */
  readonly queued: number;
  /** The share of frames or packets that were lost or dropped. */
  readonly errorRate: number;
  /** In Midge's own packets, since the gateway started. */
  readonly sentBytes: number;
  readonly receivedBytes: number;
  readonly dropped: number;
  readonly problem: string | null;
  readonly agents: readonly AgentStatus[];
}

export function statusOf(member: Member): DeviceStatus {
  const { record, presence, channel, lastContact } = member;
  const { sentBytes, receivedBytes, packets, dropped, resends } = channel.counts;
  return {
    name: member.name,
    state: presence ? 'online' : member.correspondence ? 'by-mail' : record.key ? 'offline' : 'invited',
    labels: member.labels,
    profile: record.profile ?? null,
    release: record.release ?? null,
    link: presence?.link ?? (member.correspondence ? `mail ${record.mail}` : null),
    gateway: presence?.gateway ?? null,
    lastContact: lastContact === undefined ? null : new Date(lastContact).toISOString(),
    queued: channel.outbox.count,
    errorRate: presence?.lossRate ?? (dropped + resends) / Math.max(1, packets + dropped + resends),
    sentBytes,
    receivedBytes,
    dropped,
    problem: record.problem ?? null,
    agents: [...member.agents.values()],
  };
}
