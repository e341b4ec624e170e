import { KiB } from '../../../base/units.ts';
import type { Path } from '../../../link/transport.ts';
import type { MqttConnection } from './connection.ts';

/** One topic of a broker. A gateway makes one for each packet that it gets. */
export class MqttPath implements Path {
  readonly packetSize = 32 * KiB;
  readonly slack = 0;

  constructor(
    readonly id: string,
    readonly label: string,
    private readonly connection: MqttConnection,
    private readonly topic: string,
  ) {}

  get isIdle(): boolean {
    return this.connection.hasRoom;
  }

  get isReady(): boolean {
    if (!this.isIdle) this.connection.awaitRoom(this);
    return this.isIdle;
  }

  send(packet: Uint8Array): void {
    this.connection.publish(this.topic, packet);
  }
}
