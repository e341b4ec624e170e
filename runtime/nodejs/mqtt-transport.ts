import type { Socket } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import type { IClientOptions, MqttClient } from 'mqtt';
import { fingerprintOf } from '../bundle/signed.ts';
import { toHex } from '../encoding/bytes.ts';
import { EVERYONE, Topics } from '../link/topics.ts';
import { MAX_PACKET, type Path, type Transport, type TransportEvents } from '../link/transport.ts';
import { KiB } from '../units.ts';
import { type Broker, brokerAt, connectTo } from './broker-address.ts';
import { systemReason } from './files.ts';
import { randomBytes } from './system.ts';

/** CONNACK's "bad user name or password" and "not authorized". */
const REFUSED_CODES: readonly unknown[] = [4, 5];
const PACKET_SIZE = 32 * KiB;
/** Past this, messages wait in the outbox, where urgent ones can overtake. */
const MAX_UNWRITTEN = 64 * KiB;

export interface MqttRole {
  readonly gatewayKey: Uint8Array;
  /** Given by a device, and not by a gateway. */
  readonly device?: {
    readonly publicKey: Uint8Array;
    /** For a gateway's own broker, and used when the address names no user. */
    readonly password: string;
  };
}

/**
 * Packets over an MQTT broker, at QoS 0 in a clean session. A broker's acknowledgement is not delivery, so nothing is
 * asked of it: the session above notices what is lost.
 */
export class MqttTransport implements Transport {
  readonly #broker: Broker;
  readonly #options: IClientOptions;
  readonly #topics: Topics;
  readonly #deviceId: string | undefined;
  readonly #blocked = new Set<Path>();
  #client: MqttClient | undefined;

  constructor(address: string, { gatewayKey, device }: MqttRole, label?: string) {
    this.#broker = brokerAt(address, label);
    const { options, prefix, isAnonymous } = this.#broker;
    const hasLogin = options.username !== undefined || options.cert !== undefined || isAnonymous;
    this.#topics = new Topics(prefix, gatewayKey);
    this.#deviceId = device && fingerprintOf(device.publicKey);
    this.#options = {
      ...(device && !hasLogin && { username: toHex(device.publicKey), password: device.password }),
      // Random in part, or two copies of one device would throw each other off the broker before they could be told.
      clientId: (this.#deviceId ?? 'midge') + toHex(randomBytes(3)),
      keepalive: 240,
      resubscribe: false,
      queueQoSZero: false,
    };
  }

  async start(events: TransportEvents): Promise<void> {
    const topics = this.#topics;
    const own = this.#deviceId;
    const client = connectTo(this.#broker, this.#options);
    this.#client = client;
    const main = this.#pathTo(own);
    let lastProblem = '';
    const report = (problem: string): void => {
      if (problem !== lastProblem) events.notice(`${this.#broker.label}: ${problem} Trying again.`);
      lastProblem = problem;
    };
    client.on('connect', () => {
      lastProblem = '';
      // With Nagle's algorithm, a round trip takes 88 ms.
      (client.stream as Partial<Socket>).setNoDelay?.(true);
      client.stream.on('drain', () => this.#unblock(events));
      this.#unblock(events);
      client.subscribe(own === undefined ? topics.up('+') : [topics.down(own), topics.down(EVERYONE)], (error) => {
        if (error)
          report(`the broker would not subscribe to ${topics.up('+').replace('up/+', '#')}. Check its access rules.`);
        else events.up(main);
      });
    });
    client.on('message', (topic, packet) => {
      const sender = topic.slice(topic.lastIndexOf('/') + 1);
      if (packet.length <= MAX_PACKET) events.packet(own === undefined ? this.#pathTo(sender) : main, packet);
    });
    client.on('close', () => events.down(main));
    client.on('error', (error) => {
      const isRefused = 'code' in error && REFUSED_CODES.includes(error.code);
      const hint = own === undefined ? 'user name and password' : 'join token, or the user name and password';
      report(isRefused ? `the broker refused this client. Check the ${hint}.` : `${systemReason(error)}.`);
    });
  }

  async close(): Promise<void> {
    // The client writes on the next tick, and a forced end would drop the last packet. A gentle one can hang.
    await setImmediate();
    await this.#client?.endAsync(true);
  }

  #unblock(events: TransportEvents): void {
    const paths = [...this.#blocked];
    this.#blocked.clear();
    for (const path of paths) events.ready(path);
  }

  /** @param device none for all of a gateway's devices at once */
  #pathTo(device: string | undefined): Path {
    const client = this.#client as MqttClient;
    const blocked = this.#blocked;
    const topic =
      this.#deviceId === undefined ? this.#topics.down(device ?? EVERYONE) : this.#topics.up(this.#deviceId);
    const unwritten = (): number => (client.stream as Socket).writableLength;
    return {
      id: device === undefined ? this.#broker.address : `${this.#broker.address}/${device}`,
      label: this.#broker.label,
      packetSize: PACKET_SIZE,
      slack: 0,
      get isIdle() {
        return unwritten() < MAX_UNWRITTEN;
      },
      get isReady() {
        if (!this.isIdle) blocked.add(this);
        return this.isIdle;
      },
      send: (packet) =>
        client.connected && client.publish(topic, Buffer.from(packet.buffer, packet.byteOffset, packet.length)),
    };
  }
}
