import type { Socket } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import type { IClientOptions, MqttClient } from 'mqtt';
import { fingerprintOf } from '../bundle/signed.ts';
import { toHex } from '../encoding/bytes.ts';
import { type DeviceTopics, GROUPS, Topics } from '../link/topics.ts';
import { MAX_PACKET, type Path, type Transport, type TransportEvents } from '../link/transport.ts';
import { type Broker, brokerAt, connectTo } from './broker-address.ts';
import { systemReason } from './files.ts';
import { MqttPath } from './mqtt-path.ts';
import { randomBytes } from './system.ts';

/** CONNACK's "bad user name or password" and "not authorized". */
const REFUSED_CODES: readonly unknown[] = [4, 5];

export interface MqttRole {
  readonly gatewayKey: Uint8Array;
  /** For one of several gateways, which answers only the groups that it is given to `serve`. */
  readonly isShared?: boolean;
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
  readonly #own: DeviceTopics | undefined;
  readonly #blocked = new Set<Path>();
  /** None for a gateway that answers every device. */
  #groups: ReadonlySet<string> | undefined;
  #client: MqttClient | undefined;
  #events: TransportEvents | undefined;
  #lastProblem = '';

  constructor(address: string, { gatewayKey, isShared, device }: MqttRole, label?: string) {
    this.#broker = brokerAt(address, label);
    const { options, prefix, isAnonymous } = this.#broker;
    const hasLogin = options.username !== undefined || options.cert !== undefined || isAnonymous;
    this.#topics = new Topics(prefix, gatewayKey);
    this.#own = device && this.#topics.of(device.publicKey);
    this.#groups = isShared ? new Set() : undefined;
    this.#options = {
      ...(device && !hasLogin && { username: toHex(device.publicKey), password: device.password }),
      // Random in part, or two copies of one device would throw each other off the broker before they could be told.
      clientId: (device ? fingerprintOf(device.publicKey) : 'midge') + toHex(randomBytes(3)),
      // A gateway that has lost its broker must soon leave its groups to the others.
      keepalive: isShared ? 5 : 240,
      resubscribe: false,
      queueQoSZero: false,
    };
  }

  get isConnected(): boolean {
    return this.#client?.connected ?? false;
  }

  async start(events: TransportEvents): Promise<void> {
    const own = this.#own;
    const client = connectTo(this.#broker, this.#options);
    this.#client = client;
    this.#events = events;
    const main = this.#pathTo('');
    client.on('connect', () => {
      this.#lastProblem = '';
      // With Nagle's algorithm, a round trip takes 88 ms.
      (client.stream as Partial<Socket>).setNoDelay?.(true);
      client.stream.on('drain', () => this.#unblock(events));
      this.#unblock(events);
      if (own) this.#subscribe(own.subscribesTo, ['']);
      else if (this.#groups) this.#subscribeTo([...this.#groups]);
      else this.#subscribe([this.#topics.up('+/+')], GROUPS);
    });
    const start = this.#topics.up('').length;
    client.on('message', (topic, packet) => {
      if (packet.length > MAX_PACKET) return;
      if (own) events.packet(main, packet);
      else if (this.#groups?.has(topic.slice(start, start + 2)) ?? true)
        events.packet(this.#pathTo(topic.slice(start)), packet);
    });
    client.on('close', () => {
      events.down(main);
      if (!client.disconnecting && !this.#lastProblem) this.#report('the broker closed the connection.');
    });
    client.on('error', (error) => {
      const isRefused = 'code' in error && REFUSED_CODES.includes(error.code);
      const hint = own ? 'join token, or the user name and password' : 'user name and password';
      this.#report(isRefused ? `the broker refused this client. Check the ${hint}.` : `${systemReason(error)}.`);
    });
  }

  /** Answers these groups from now on. The devices of one that it gains or loses are asked to call again. */
  serve(groups: readonly string[]): void {
    const [before, after] = [this.#groups ?? new Set<string>(), new Set(groups)];
    const lost = [...before].filter((group) => !after.has(group));
    this.#groups = after;
    if (!this.isConnected) return;
    this.#subscribeTo(groups.filter((group) => !before.has(group)));
    if (lost.length > 0) this.#client?.unsubscribe(lost.map(this.#topicOf));
    for (const group of lost) this.#events?.down(this.#pathTo(group));
  }

  async close(): Promise<void> {
    // The client writes on the next tick, and a forced end would drop the last packet. A gentle one can hang.
    await setImmediate();
    await this.#client?.endAsync(true);
  }

  readonly #topicOf = (group: string): string => this.#topics.up(`${group}/+`);

  #subscribeTo(groups: readonly string[]): void {
    if (groups.length > 0) this.#subscribe(groups.map(this.#topicOf), groups);
  }

  /** @param reached the levels of the paths that are up once it has */
  #subscribe(topics: string[], reached: readonly string[]): void {
    this.#client?.subscribe(topics, (error) => {
      const all = this.#topics.up('').replace(/up\/$/, '#');
      if (error) this.#report(`the broker would not subscribe to ${all}. Check its access rules.`);
      else for (const levels of reached) this.#events?.up(this.#pathTo(levels));
    });
  }

  #report(problem: string): void {
    if (problem !== this.#lastProblem) this.#events?.notice(`${this.#broker.label}: ${problem} Trying again.`);
    this.#lastProblem = problem;
  }

  #unblock(events: TransportEvents): void {
    const paths = [...this.#blocked];
    this.#blocked.clear();
    for (const path of paths) events.ready(path);
  }

  /** @param levels of a device or a group, or none for the whole broker */
  #pathTo(levels: string): Path {
    const { address, label } = this.#broker;
    const topic = this.#own?.publishesTo ?? this.#topics.down(levels);
    return new MqttPath(
      levels ? `${address}/${levels}` : address,
      label,
      this.#client as MqttClient,
      topic,
      this.#blocked,
    );
  }
}
