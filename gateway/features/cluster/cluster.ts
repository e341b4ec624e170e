import { MidgeError, messageOf } from '../../../runtime/base/errors.ts';
import type { KeyPair } from '../../../runtime/link/noise.ts';
import type { Transport } from '../../../runtime/link/transport.ts';
import { saveApiUrl } from '../../../runtime/platform/node/api-file.ts';
import { Closer } from '../../../runtime/platform/node/closer.ts';
import { parseUrl } from '../../../runtime/platform/node/link-address.ts';
import { MqttTransport } from '../../../runtime/platform/node/mqtt-transport.ts';
import { randomBytes, systemClock } from '../../../runtime/platform/node/system.ts';
import { keyPairFrom } from '../../../runtime/platform/node/x25519.ts';
import { type Health, healthOf } from '../../core/routes/health.ts';
import { brokersIn, hostsOf, type LinkAddresses, LOOPBACK, openLinks } from '../../core/sessions/links.ts';
import { type GatewayServer, type ServerOptions, startGateway } from '../../server.ts';
import { openAtlas } from '../maps/atlas.ts';
import { SocketListener } from '../phones/socket-listener.ts';
import { ApiProxy, type Lead } from './api-proxy.ts';
import { Branch } from './branch.ts';
import { type Database, openDatabase } from './database.ts';
import { heartbeats, inTime } from './heartbeat.ts';
import { fetchSecrets, joinFleet } from './joining.ts';
import { Leadership } from './leadership.ts';
import { type Lease, Membership } from './membership.ts';
import { LEAD, NEW_SECRETS, PostgresRelay } from './postgres-relay.ts';
import { PostgresStore } from './postgres-store.ts';
import { Shares } from './shares.ts';

type OwnAddresses = LinkAddresses & { readonly url: string };

export interface ClusterOptions extends Omit<ServerOptions, 'store' | 'behind'> {
  /** The address of a PostgreSQL database. */
  readonly database: string;
  /** Where the other gateways reach this one's API, if not at its own host and port. */
  readonly advertise?: string;
  /** Ends it, and its lease with it. */
  readonly signal: AbortSignal;
  /** Called once, when this gateway has taken the lead or found one. */
  onReady(addresses: GatewayServer | OwnAddresses): void;
  notice(text: string, level?: 'info' | 'warn'): void;
}

/**
 * Runs one of the gateways that share a database. Each is a branch, which owns some of the devices, and the one that
 * has been there longest is also the lead, which runs the rest of the fleet.
 */
export async function runClusterMember(options: ClusterOptions): Promise<void> {
  if (options.advertise !== undefined) parseUrl(options.advertise, ['http'], '--advertise http://10.0.0.5:7400');
  // Only the lead uses them, but a mistake should show now and not at a takeover.
  await (await openAtlas(options)).close();
  const closer = new Closer();
  try {
    const pool = await openDatabase(options.database);
    closer.add({ close: () => inTime(pool.end()) });
    const roll = new Membership();
    const { secretKey } = await joinFleet(pool, roll.id, options.data, options.rootKey);
    await new ClusterMember(options, pool, roll, keyPairFrom(secretKey), closer).run();
  } finally {
    await closer.close();
  }
}

class ClusterMember {
  readonly #relay: PostgresRelay;
  readonly #branch: Branch;
  readonly #shares: Shares;
  readonly #front = new ApiProxy({ lead: () => this.#lead, health: () => this.#health });
  readonly #refused = new AbortController();
  #leadership: Leadership | undefined;
  /** The lead's is the first. */
  #leases: readonly Lease[] = [];
  /** Between this machine's two clocks, when its own skew was measured. A step since then must not count. */
  #clockOffset = Date.now() - performance.now();
  #needsSecrets = false;
  #isReady = false;

  constructor(
    private readonly options: ClusterOptions,
    private readonly pool: Database,
    private readonly roll: Membership,
    private readonly own: KeyPair,
    private readonly closer: Closer,
  ) {
    const { id } = this.roll;
    this.#relay = closer.add(
      new PostgresRelay(pool, (reader) => {
        if (reader === LEAD) this.#server?.gateway.branches.collect();
        else if (reader === id) this.#branch.collect();
        else if (reader === NEW_SECRETS) this.#takeNewSecrets();
      }),
    );
    const now = (): number =>
      performance.now() + this.#clockOffset + (this.#leases[0]?.skew ?? 0) - (this.#ownLease?.skew ?? 0);
    const machine = { clock: systemClock, keyPairFrom, randomBytes };
    this.#branch = new Branch(machine, { id, own, store: this.#relay, now, notice: options.notice });
    this.#shares = new Shares(id, options.notice);
  }

  async run(): Promise<void> {
    const { options, closer } = this;
    // The branch closes before its links, so that their closing is no news.
    const links = await this.#openLinks().finally(() => closer.add(this.#branch));
    const port = await closer.add(this.#front).listen(options.host, options.port);
    const { ownHost, publicHost } = hostsOf(options.host);
    const addresses = { ...links, url: `http://${ownHost}:${port}` };
    const advertised = options.advertise ?? `http://${publicHost}:${port}`;
    saveApiUrl(options.data, addresses.url);

    this.#leadership = closer.add(
      new Leadership({
        start: (onFenced) => this.#startLead(addresses, onFenced),
        onStarted: (server) => this.#onLeading(server),
        onFailed: (error) => this.#onFailedToLead(error),
        notice: options.notice,
      }),
    );
    const brokers = brokersIn(options.links).sort().join(' and ');
    const renew = async (): Promise<Lease[]> => {
      const connection = await this.#relay.listen();
      const offset = Date.now() - performance.now();
      const leases = await this.roll.answer(connection, {
        url: advertised,
        brokers,
        connected: this.#shares.connected,
      });
      this.#clockOffset = offset;
      return leases;
    };
    const reconnect = (): void => {
      this.#relay.close();
      this.pool.dropConnections();
    };
    for await (const leases of heartbeats(renew, reconnect, AbortSignal.any([options.signal, this.#refused.signal]))) {
      this.#review(leases);
      if (this.#lead?.isHere === false) this.#announce(addresses);
    }
    this.#refused.signal.throwIfAborted();
  }

  get #server(): GatewayServer | undefined {
    return this.#leadership?.server;
  }

  get #ownLease(): Lease | undefined {
    return this.#leases.find(({ id }) => id === this.roll.id);
  }

  get #lead(): Lead | undefined {
    const [first] = this.#leases;
    if (this.#server) return { url: `http://${LOOPBACK}:${this.#server.apiPort}`, isHere: true };
    return first && first.id !== this.roll.id ? { url: first.url, isHere: false } : undefined;
  }

  get #health(): Health {
    if (!this.#ownLease || this.#branch.spool.trouble) return 'storage-failing';
    if (this.#leadership?.isStuck) return 'cannot-lead';
    return this.#server ? healthOf(this.#server.gateway) : 'ok';
  }

  async #openLinks(): Promise<LinkAddresses> {
    const attach = async (transport: Transport): Promise<void> => {
      await transport.start(this.#branch.switchboard);
      this.closer.add(transport);
      if (transport instanceof MqttTransport) this.#shares.brokers.push(transport);
    };
    const sockets = new SocketListener(systemClock, this.own.publicKey);
    await attach(sockets);
    sockets.listenOn(this.#front.server);
    return openLinks(this.options, { gatewayKey: this.own.publicKey, isShared: true }, attach);
  }

  #review(leases: readonly Lease[]): void {
    this.#leases = leases;
    this.#leadership?.review(leases[0]?.id === this.roll.id);
    this.#server?.gateway.branches.muster(leases);
    this.#shares.review(leases);
    this.#branch.review();
    this.#front.review();
    if (this.#needsSecrets) void this.#fetchSecrets();
  }

  async #startLead(behind: OwnAddresses, onFenced: () => void): Promise<GatewayServer> {
    await fetchSecrets(this.pool, this.options.data);
    return startGateway({ ...this.options, store: Object.assign(new PostgresStore(this.pool), { onFenced }), behind });
  }

  /** A lead reads the owner's token as it starts, which it does again at the next heartbeat. */
  #takeNewSecrets(): void {
    void this.#leadership?.close();
    void this.#fetchSecrets();
  }

  /** If it fails, the next heartbeat tries again. */
  async #fetchSecrets(): Promise<void> {
    this.#needsSecrets = false;
    const isDone = await inTime(fetchSecrets(this.pool, this.options.data).then(() => true));
    this.#needsSecrets ||= !isDone;
  }

  #onLeading(server: GatewayServer): void {
    server.gateway.branches.ring = (reader) => this.#relay.ring(reader);
    server.gateway.branches.muster(this.#leases);
    this.#announce(server);
  }

  /** Wrong settings end a gateway that is starting. One that already serves devices lets another try. */
  #onFailedToLead(error: unknown): void {
    if (!this.#isReady && error instanceof MidgeError && error.code !== 'storage') this.#refused.abort(error);
    else this.options.notice(`this gateway could not take the lead: ${messageOf(error)}`);
    this.roll.giveWay();
  }

  #announce(addresses: GatewayServer | OwnAddresses): void {
    if (!this.#isReady) this.options.onReady(addresses);
    this.#isReady = true;
  }
}
