import type { Socket } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { connect, type IClientOptions, type MqttClient } from 'mqtt';
import { fingerprintOf } from '../bundle/signed.ts';
import { toHex } from '../encoding/bytes.ts';
import { MidgeError } from '../errors.ts';
import { DEFAULT_PREFIX, EVERYONE, Topics } from '../link/topics.ts';
import { MAX_PACKET, type Path, type Transport, type TransportEvents } from '../link/transport.ts';
import { KiB, MiB } from '../units.ts';
import { readBytes, systemReason } from './files.ts';
import { credentialsOf, LinkSettings, parseUrl } from './link-address.ts';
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
  readonly #label: string;
  readonly #address: string;
  readonly #options: IClientOptions;
  readonly #topics: Topics;
  readonly #deviceId: string | undefined;
  readonly #blocked = new Set<Path>();
  #client: MqttClient | undefined;

  constructor(address: string, { gatewayKey, device }: MqttRole, label?: string) {
    const url = parseUrl(address, ['mqtt', 'mqtts', 'ws', 'wss'], 'mqtts://user@broker.example:8883');
    this.#address = `${url.protocol}//${url.host}${url.pathname}`;
    this.#label = label ?? `${url.protocol.slice(0, -1)} ${url.host}`;
    const settings = new LinkSettings(url.search, ['prefix', 'ca', 'cert', 'key', 'anonymous'], this.#label);
    const file = (name: string): Buffer | undefined => settings.read(name, (path) => Buffer.from(readBytes(path, MiB)));
    const [ca, cert, key] = ['ca', 'cert', 'key'].map(file);
    if ((ca ?? cert ?? key) && !['mqtts:', 'wss:'].includes(url.protocol)) {
      throw new MidgeError('bad-input', `${this.#label}: certificates need mqtts:// or wss://.`);
    }
    const { user, password } = credentialsOf(url, 'MIDGE_MQTT_PASSWORD');
    const keyLogin =
      device && !cert && !settings.flag('anonymous')
        ? { username: toHex(device.publicKey), password: device.password }
        : {};
    this.#topics = new Topics(settings.read('prefix', checkPrefix) ?? DEFAULT_PREFIX, gatewayKey);
    this.#deviceId = device && fingerprintOf(device.publicKey);
    this.#options = {
      // In parts, since the library would read an address with a parser that newer Nodes warn of.
      protocol: url.protocol.slice(0, -1) as IClientOptions['protocol'],
      hostname: url.hostname.replace(/^\[|\]$/g, ''),
      port: Number(url.port) || undefined,
      path: url.protocol.startsWith('ws') ? url.pathname : undefined,
      ...(user ? { username: user, password } : keyLogin),
      ca,
      cert,
      key,
      // Random in part, or two copies of one device would throw each other off the broker before they could be told.
      clientId: (this.#deviceId ?? 'midge') + toHex(randomBytes(3)),
      keepalive: 240,
      resubscribe: false,
      queueQoSZero: false,
      reconnectOnConnackError: true,
      writeCache: false,
    };
  }

  async start(events: TransportEvents): Promise<void> {
    const topics = this.#topics;
    const own = this.#deviceId;
    const client = this.#connect();
    const main = this.#pathTo(own);
    let lastProblem = '';
    const report = (problem: string): void => {
      if (problem !== lastProblem) events.notice(`${this.#label}: ${problem} Trying again.`);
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

  #connect(): MqttClient {
    try {
      this.#client = connect(this.#options);
      return this.#client;
    } catch (error) {
      throw new MidgeError('bad-input', `${this.#label}: ${systemReason(error)}. Check its certificate and key files.`);
    }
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
      id: device === undefined ? this.#address : `${this.#address}/${device}`,
      label: this.#label,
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

function checkPrefix(prefix: string): string {
  if (/^[^+#$/\0][^+#\0]*$/.test(prefix)) return prefix.replace(/\/$/, '');
  throw new MidgeError('bad-input', 'expected a topic without wildcards, such as "acme/site-2".');
}
