import type { Socket } from 'node:net';
import type { MqttClient } from 'mqtt';
import type { Path } from '../link/transport.ts';
import { KiB } from '../units.ts';

/** Past this, messages wait in the outbox, where urgent ones can overtake. */
const MAX_UNWRITTEN = 64 * KiB;

/** One topic of a broker. A gateway makes one for each packet that it gets. */
export class MqttPath implements Path {
  readonly packetSize = 32 * KiB;
  readonly slack = 0;

  /** @param blocked where it signs up to hear when the connection has drained */
  constructor(
    readonly id: string,
    readonly label: string,
    private readonly client: MqttClient,
    private readonly topic: string,
    private readonly blocked: Set<Path>,
  ) {}

  get isIdle(): boolean {
    return (this.client.stream as Socket).writableLength < MAX_UNWRITTEN;
  }

  get isReady(): boolean {
    if (!this.isIdle) this.blocked.add(this);
    return this.isIdle;
  }

  send(packet: Uint8Array): void {
    if (this.client.connected)
      this.client.publish(this.topic, Buffer.from(packet.buffer, packet.byteOffset, packet.length));
  }
}
