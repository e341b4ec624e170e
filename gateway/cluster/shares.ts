import { createHash } from 'node:crypto';
import { GROUPS } from '../../runtime/link/topics.ts';
import type { MqttTransport } from '../../runtime/nodejs/mqtt-transport.ts';
import type { Lease } from './roll.ts';

const rank = (gateway: string, group: string): string =>
  createHash('sha256')
    .update(gateway + group)
    .digest('hex');

/** Each group goes to the gateway that ranks it highest, so that no other moves when a gateway comes or goes. */
export const groupsOf = (id: string, gateways: readonly string[]): string[] =>
  gateways.includes(id)
    ? GROUPS.filter((group) => gateways.every((other) => rank(other, group) <= rank(id, group)))
    : [];

/** Has this gateway answer its share of the devices on the brokers. Each gateway works the same shares out. */
export class Shares {
  readonly brokers: MqttTransport[] = [];
  #among = '';

  constructor(private readonly id: string) {}

  get connected(): number {
    return this.brokers.filter(({ isConnected }) => isConnected).length;
  }

  /** A gateway that has lost a broker which others still reach gets no share. */
  review(leases: readonly Lease[]): void {
    const most = Math.max(...leases.map(({ brokers }) => brokers));
    const gateways = leases.filter(({ brokers }) => brokers === most).map(({ id }) => id);
    if (String(gateways) === this.#among) return;
    this.#among = String(gateways);
    const groups = groupsOf(this.id, gateways);
    for (const broker of this.brokers) broker.serve(groups);
  }
}
