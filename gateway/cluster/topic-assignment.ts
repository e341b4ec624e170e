import { createHash } from 'node:crypto';
import { GROUPS } from '../../runtime/link/topics.ts';
import type { MqttTransport } from '../../runtime/platform/node/mqtt/transport.ts';
import type { Lease } from './membership.ts';

const rank = (gateway: string, group: string): string =>
  createHash('sha256')
    .update(gateway + group)
    .digest('hex');

/** Each group goes to the gateway that ranks it highest, so that no other moves when a gateway comes or goes. */
export const groupsOf = (id: string, gateways: readonly string[]): string[] =>
  gateways.includes(id)
    ? GROUPS.filter((group) => gateways.every((other) => rank(other, group) <= rank(id, group)))
    : [];

/** Subscribes this gateway to its share of the brokers' topic groups. Every gateway computes the same assignment. */
export class TopicAssignment {
  readonly brokers: MqttTransport[] = [];
  #gateways = '';
  #hasWarned = false;

  constructor(
    private readonly id: string,
    private readonly notice: (text: string) => void,
  ) {}

  get connected(): number {
    return this.brokers.filter(({ isConnected }) => isConnected).length;
  }

  /** A gateway gets no share if it has other brokers than the lead, or has lost one that others still reach. */
  review(leases: readonly Lease[]): void {
    const [lead] = leases;
    const alike = leases.filter(({ brokers }) => brokers === lead?.brokers);
    const most = Math.max(...alike.map(({ connected }) => connected));
    const gateways = alike.filter(({ connected }) => connected === most).map(({ id }) => id);
    const differs = !alike.some(({ id }) => id === this.id);
    if (lead && differs && !this.#hasWarned)
      this.notice(
        `this gateway serves no device over MQTT, since its --mqtt is not the lead's, which is ${lead.brokers || 'none'}.`,
      );
    if (lead) this.#hasWarned = differs;
    if (String(gateways) === this.#gateways) return;
    this.#gateways = String(gateways);
    const groups = groupsOf(this.id, gateways);
    for (const broker of this.brokers) broker.serve(groups);
  }
}
