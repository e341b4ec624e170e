import type { Socket } from 'node:net';
import type { IClientOptions, MqttClient } from 'mqtt';
import { KiB } from '../../../base/units.ts';
import type { Path } from '../../../link/transport.ts';
import { systemClock } from '../system.ts';
import { type Broker, connectTo } from './broker-address.ts';
import { Pacer } from './pacer.ts';

/** Past this, messages wait in the outbox, where urgent ones can overtake. */
const MAX_UNWRITTEN = 64 * KiB;
/** Bounds the packets that are sent without checking for room, such as welcomes. More are dropped, and peers retry. */
const MAX_PACED = 1024;
/** AWS IoT closes a connection that names more in one packet. */
const FILTERS_A_PACKET = 8;

/** One connection to a broker, which keeps within that broker's limits. */
export class MqttConnection {
  readonly client: MqttClient;
  readonly #pacer: Pacer | undefined;
  /** In the order in which they began to wait. */
  readonly #blocked = new Set<Path>();

  constructor(
    broker: Broker,
    options: IClientOptions,
    private readonly onReady: (path: Path) => void,
  ) {
    const client = connectTo(broker, options);
    this.client = client;
    this.#pacer = broker.rate ? new Pacer(systemClock, broker.rate, this.#unblock) : undefined;
    client.on('connect', () => {
      // With Nagle's algorithm, a round trip takes 88 ms.
      (client.stream as Partial<Socket>).setNoDelay?.(true);
      client.stream.on('drain', this.#unblock);
      this.#unblock();
    });
    client.on('close', () => this.#pacer?.clear());
  }

  get hasRoom(): boolean {
    return (this.client.stream as Socket).writableLength < MAX_UNWRITTEN && (this.#pacer?.hasRoom ?? true);
  }

  awaitRoom(path: Path): void {
    this.#blocked.add(path);
  }

  publish(topic: string, packet: Uint8Array): void {
    const { client } = this;
    if (!client.connected) return;
    const payload = Buffer.from(packet.buffer, packet.byteOffset, packet.length);
    if (!this.#pacer) client.publish(topic, payload);
    else if (this.#pacer.backlog < MAX_PACED) this.#pacer.run(() => client.publish(topic, payload));
  }

  /** @param onAnswer runs for each packet's worth of filters */
  subscribe(filters: readonly string[], onAnswer: (isGranted: boolean, filters: string[]) => void): void {
    for (const batch of batchesOf(filters)) this.client.subscribe(batch, (error) => onAnswer(!error, batch));
  }

  unsubscribe(filters: readonly string[]): void {
    for (const batch of batchesOf(filters)) this.client.unsubscribe(batch);
  }

  /** A path that fills the connection again goes to the back, so that each has its turn. */
  readonly #unblock = (): void => {
    for (const path of [...this.#blocked]) {
      if (!this.hasRoom) return;
      this.#blocked.delete(path);
      this.onReady(path);
    }
  };
}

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

const batchesOf = (filters: readonly string[]): string[][] =>
  Array.from({ length: Math.ceil(filters.length / FILTERS_A_PACKET) }, (_, index) =>
    filters.slice(index * FILTERS_A_PACKET, (index + 1) * FILTERS_A_PACKET),
  );
