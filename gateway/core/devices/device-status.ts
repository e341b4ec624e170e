import type { AgentStatus } from '../../../runtime/host/status.ts';
import type { Labels } from '../../../runtime/node/api/caller.ts';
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
  /** Null if there has been none, or if it is not known. */
  readonly lastContact: string | null;
  /** Set if it is not known, since the gateway crashed during the device's session: the last that was stored. */
  readonly lastContactAfter: string | null;
  /** Messages that are waiting for it at the gateway. */
  readonly queued: number;
  /** The share of frames or packets that were lost or dropped. */
  readonly errorRate: number;
  /** In Midge's own packets, since the gateway started. */
  readonly sentBytes: number;
  readonly receivedBytes: number;
  readonly dropped: number;
  /** One to a line. */
  readonly problem: string | null;
  /** As last reported. */
  readonly agents: readonly AgentStatus[];
}

export function statusOf(member: Member): DeviceStatus {
  const { record, presence, channel, lastContact, isLastContactKnown } = member;
  const contact = lastContact === undefined ? null : new Date(lastContact).toISOString();
  const { sentBytes, receivedBytes, packets, dropped, resends } = channel.counts;
  return {
    name: member.name,
    state: presence ? 'online' : member.correspondence ? 'by-mail' : record.key ? 'offline' : 'invited',
    labels: member.labels,
    profile: record.profile ?? null,
    release: record.release ?? null,
    link: presence?.link ?? (member.correspondence ? `mail ${record.mail}` : null),
    gateway: presence?.gateway ?? null,
    lastContact: isLastContactKnown ? contact : null,
    lastContactAfter: isLastContactKnown ? null : contact,
    queued: channel.outbox.messages,
    errorRate: presence?.lossRate ?? (dropped + resends) / Math.max(1, packets + dropped + resends),
    sentBytes,
    receivedBytes,
    dropped,
    problem: member.health.problems.join('\n') || null,
    agents: [...member.agents.values()],
  };
}
