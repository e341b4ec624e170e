import { setImmediate } from 'node:timers/promises';
import type { IClientOptions } from 'mqtt';
import { fingerprintOf } from '../../../bundle/signed.ts';
import { toHex } from '../../../encoding/bytes.ts';
import { type DeviceTopics, GROUPS, groupOf, Topics } from '../../../link/topics.ts';
import { MAX_PACKET, type Path, type Transport, type TransportEvents } from '../../../link/transport.ts';
import { systemReason } from '../files.ts';
import { randomBytes } from '../system.ts';
import { type Broker, brokerAt } from './broker-address.ts';
import { MqttConnection, MqttPath } from './connection.ts';

/** CONNACK's "bad user name or password" and "not authorized". */
const REFUSED_CODES: readonly unknown[] = [4, 5];

/** A gateway that subscribes group by group spreads them over this many, since AWS IoT allows each 50 filters. */
const CONNECTIONS = 6;

export interface MqttRole {
  readonly gatewayKey: Uint8Array;
  /** For one of several gateways, which answers only the groups that it is given to `serve`. */
  readonly isShared?: boolean;
  /** The keys of a gateway's devices, if it knows them, so that it nudges no group that has none. */
  deviceKeys?(): Uint8Array[];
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
  readonly #connections: MqttConnection[] = [];
  /** Undefined for a gateway that answers every device over one connection. */
  #groups: ReadonlySet<string> | undefined;
  #events: TransportEvents | undefined;
  #lastProblem = '';

  constructor(
    address: string,
    private readonly role: MqttRole,
    label?: string,
  ) {
    const { gatewayKey, isShared, device } = role;
    this.#broker = brokerAt(address, label);
    const { options, prefix, isAnonymous, rate } = this.#broker;
    const hasLogin = options.username !== undefined || options.cert !== undefined || isAnonymous;
    this.#topics = new Topics(prefix, gatewayKey);
    this.#own = device && this.#topics.of(device.publicKey);
    // A broker's limit on publishes is for each connection, so a gateway that is under one takes several too.
    this.#groups = isShared ? new Set() : rate && !device ? new Set(GROUPS) : undefined;
    this.#options = {
      ...(device && !hasLogin && { username: toHex(device.publicKey), password: device.password }),
      // A gateway that has lost its broker must soon leave its groups to the others.
      keepalive: isShared ? 5 : 240,
      resubscribe: false,
      queueQoSZero: false,
    };
  }

  get isConnected(): boolean {
    return this.#connections.length > 0 && this.#connections.every(({ client }) => client.connected);
  }

  async start(events: TransportEvents): Promise<void> {
    this.#events = events;
    const count = this.#groups ? CONNECTIONS : 1;
    for (let index = 0; index < count; index++) this.#connections.push(this.#connect(events));
  }

  /** Answers these groups from now on. The devices of one that it gains or loses are nudged to reconnect. */
  serve(groups: readonly string[]): void {
    const [before, after] = [this.#groups ?? new Set<string>(), new Set(groups)];
    this.#groups = after;
    for (const connection of this.#connections.filter(({ client }) => client.connected)) {
      const lost = this.#groupsOn(connection, before).filter((group) => !after.has(group));
      connection.unsubscribe(lost.map(this.#filterOf));
      for (const group of lost) this.#events?.down(this.#pathTo(connection, group));
      const gained = this.#groupsOn(connection, after).filter((group) => !before.has(group));
      this.#subscribeToGroups(connection, gained);
    }
  }

  async close(): Promise<void> {
    // The client writes on the next tick, and a forced end would drop the last packet. A gentle one can hang.
    await setImmediate();
    await Promise.all(this.#connections.map(({ client }) => client.endAsync(true)));
  }

  #connect(events: TransportEvents): MqttConnection {
    const own = this.#own;
    // Partly random, or two copies of one device would evict each other from the broker before the gateway noticed them.
    const clientId = (this.role.device ? fingerprintOf(this.role.device.publicKey) : 'midge') + toHex(randomBytes(3));
    const connection = new MqttConnection(this.#broker, { ...this.#options, clientId }, (path) => events.ready(path));
    const { client } = connection;
    const main = this.#pathTo(connection, '');
    client.on('connect', () => {
      this.#lastProblem = '';
      if (own) this.#subscribe(connection, own.subscribesTo, () => events.up(main));
      else if (this.#groups) this.#subscribeToGroups(connection, this.#groupsOn(connection, this.#groups));
      else this.#subscribe(connection, [this.#topics.up('+/+')], () => this.#announce(connection, this.#groupsInUse()));
    });
    const start = this.#topics.up('').length;
    client.on('message', (topic, packet) => {
      if (packet.length > MAX_PACKET) return;
      if (own) events.packet(main, packet);
      else if (this.#groups?.has(topic.slice(start, start + 2)) ?? true)
        events.packet(this.#pathTo(connection, topic.slice(start)), packet);
    });
    client.on('close', () => {
      if (!this.#groups) events.down(main);
      else for (const group of this.#groupsOn(connection, this.#groups)) events.down(this.#pathTo(connection, group));
      if (!client.disconnecting && !this.#lastProblem) this.#report('the broker closed the connection.');
    });
    client.on('error', (error) => {
      const isRefused = 'code' in error && REFUSED_CODES.includes(error.code);
      const hint = own ? 'join token, or the user name and password' : 'user name and password';
      this.#report(isRefused ? `the broker refused this client. Check the ${hint}.` : `${systemReason(error)}.`);
    });
    return connection;
  }

  readonly #filterOf = (group: string): string => this.#topics.up(`${group}/+`);

  #groupsOn(connection: MqttConnection, groups: Iterable<string>): string[] {
    return [...groups].filter((group) => this.#connections[Number.parseInt(group, 16) % CONNECTIONS] === connection);
  }

  #groupsInUse(): ReadonlySet<string> {
    return new Set(this.role.deviceKeys?.().map(groupOf) ?? GROUPS);
  }

  #subscribeToGroups(connection: MqttConnection, groups: readonly string[]): void {
    const inUse = this.#groupsInUse();
    this.#subscribe(connection, groups.map(this.#filterOf), (filters) => {
      const granted = groups.filter((group) => inUse.has(group) && filters.includes(this.#filterOf(group)));
      this.#announce(connection, granted);
    });
  }

  /** The gateway nudges each of these groups. */
  #announce(connection: MqttConnection, groups: Iterable<string>): void {
    for (const group of groups) this.#events?.up(this.#pathTo(connection, group));
  }

  #subscribe(connection: MqttConnection, filters: readonly string[], onGranted: (filters: string[]) => void): void {
    const all = this.#topics.up('').replace(/up\/$/, '#');
    connection.subscribe(filters, (isGranted, batch) =>
      isGranted ? onGranted(batch) : this.#report(`the broker would not subscribe to ${all}. Check its access rules.`),
    );
  }

  #report(problem: string): void {
    if (problem !== this.#lastProblem) this.#events?.notice(`${this.#broker.label}: ${problem} Trying again.`);
    this.#lastProblem = problem;
  }

  /** @param levels of a device or a group, or none for the whole broker */
  #pathTo(connection: MqttConnection, levels: string): Path {
    const { address, label } = this.#broker;
    const topic = this.#own?.publishesTo ?? this.#topics.down(levels);
    return new MqttPath(levels ? `${address}/${levels}` : address, label, connection, topic);
  }
}
