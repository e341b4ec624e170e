import { setTimeout as delay } from 'node:timers/promises';
import { MidgeError, messageOf } from '../../runtime/base/errors.ts';
import type { KeyPair } from '../../runtime/link/noise.ts';
import type { Transport } from '../../runtime/link/transport.ts';
import { saveApiUrl } from '../../runtime/platform/node/api-file.ts';
import { Closer } from '../../runtime/platform/node/closer.ts';
import { parseUrl } from '../../runtime/platform/node/link-address.ts';
import { listen } from '../../runtime/platform/node/listen.ts';
import { MqttTransport } from '../../runtime/platform/node/mqtt/transport.ts';
import { randomBytes, systemClock } from '../../runtime/platform/node/system.ts';
import { keyPairFrom } from '../../runtime/platform/node/x25519.ts';
import type { Health } from '../core/gateway.ts';
import { brokersIn, hostsOf, type LinkAddresses, LOOPBACK, openLinks } from '../core/sessions/links.ts';
import { type Database, openDatabase } from '../features/cluster/database.ts';
import { clusterFeature } from '../features/cluster/feature.ts';
import { PostgresStore } from '../features/cluster/postgres-store.ts';
import { openMapSources } from '../features/maps/sources.ts';
import { SocketListener } from '../features/phones/socket-listener.ts';
import { type GatewayServer, type ServerOptions, startGateway } from '../server.ts';
import { ApiProxy, type Lead } from './api-proxy.ts';
import { Branch } from './branch.ts';
import { fetchSecrets, joinFleet } from './joining.ts';
import { Leadership } from './leadership.ts';
import { LEASE_MILLISECONDS, type Lease, Membership, withinLease } from './membership.ts';
import { LEAD, NEW_SECRETS, notify, PostgresRelay } from './postgres-relay.ts';
import { TopicAssignment } from './topic-assignment.ts';

const HEARTBEAT_INTERVAL = 500;

type OwnAddresses = LinkAddresses & { readonly url: string };

export interface ClusterOptions extends Omit<ServerOptions, 'store' | 'behind'> {
  /** The address of a PostgreSQL database. */
  readonly database: string;
  /** Where the other gateways reach this one's API, if not at its own host and port. */
  readonly advertise?: string;
  /** Stops the gateway and ends its lease. */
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
  // Only the lead uses the maps, but a wrong setting should fail at the start and not at a takeover.
  await (await openMapSources(options)).close();
  const closer = new Closer();
  try {
    const pool = await openDatabase(options.database);
    closer.add({ close: () => withinLease(pool.end()) });
    const membership = new Membership();
    const { secretKey } = await joinFleet(pool, membership.id, options.data, options.rootKey);
    await new ClusterMember(options, pool, membership, keyPairFrom(secretKey), closer).run();
  } finally {
    await closer.close();
  }
}

class ClusterMember {
  readonly #relay: PostgresRelay;
  readonly #branch: Branch;
  readonly #assignment: TopicAssignment;
  readonly #proxy = new ApiProxy({ lead: () => this.#lead, health: () => this.#health });
  readonly #refused = new AbortController();
  #leadership: Leadership | undefined;
  /** The lead's is the first. */
  #leases: readonly Lease[] = [];
  /** Wall clock minus monotonic clock when the skew was measured, so that a later step of the wall clock is ignored. */
  #clockOffset = Date.now() - performance.now();
  #needsSecrets = false;
  #isReady = false;

  constructor(
    private readonly options: ClusterOptions,
    private readonly pool: Database,
    private readonly membership: Membership,
    private readonly own: KeyPair,
    private readonly closer: Closer,
  ) {
    const { id } = this.membership;
    this.#relay = closer.add(
      new PostgresRelay(pool, (reader) => {
        if (reader === LEAD) this.#server?.gateway.use(clusterFeature).collect();
        else if (reader === id) this.#branch.collect();
        else if (reader === NEW_SECRETS) this.#takeNewSecrets();
      }),
    );
    const now = (): number =>
      performance.now() + this.#clockOffset + (this.#leases[0]?.skew ?? 0) - (this.#ownLease?.skew ?? 0);
    const machine = { clock: systemClock, keyPairFrom, randomBytes };
    this.#branch = new Branch(machine, { id, own, store: this.#relay, now, notice: options.notice });
    this.#assignment = new TopicAssignment(id, options.notice);
  }

  async run(): Promise<void> {
    const { options, closer } = this;
    // The branch closes before its links, so that it does not report their sessions as lost.
    const links = await this.#openLinks().finally(() => closer.add(this.#branch));
    const port = await listen(closer.add(this.#proxy).server, options.host, options.port, '--port');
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
    const signal = AbortSignal.any([options.signal, this.#refused.signal]);
    let [leases, renewedAt] = [[] as Lease[], 0];
    while (!signal.aborted) {
      const fresh = await withinLease(this.#renew(advertised));
      if (fresh) [leases, renewedAt] = [fresh, performance.now()];
      else {
        this.#relay.close();
        this.pool.dropConnections();
      }
      // Once its own lease has lapsed, this gateway knows of no others either.
      this.#review(performance.now() - renewedAt < LEASE_MILLISECONDS ? leases : []);
      if (this.#lead?.isHere === false) this.#announce(addresses);
      await delay(HEARTBEAT_INTERVAL, undefined, { signal }).catch(() => undefined);
    }
    this.#refused.signal.throwIfAborted();
  }

  async #renew(url: string): Promise<Lease[]> {
    const brokers = brokersIn(this.options.links).sort().join(' and ');
    const connection = await this.#relay.listen();
    const offset = Date.now() - performance.now();
    const leases = await this.membership.renew(connection, { url, brokers, connected: this.#assignment.connected });
    this.#clockOffset = offset;
    return leases;
  }

  get #server(): GatewayServer | undefined {
    return this.#leadership?.server;
  }

  get #ownLease(): Lease | undefined {
    return this.#leases.find(({ id }) => id === this.membership.id);
  }

  get #lead(): Lead | undefined {
    const [first] = this.#leases;
    if (this.#server) return { url: `http://${LOOPBACK}:${this.#server.apiPort}`, isHere: true };
    return first && first.id !== this.membership.id ? { url: first.url, isHere: false } : undefined;
  }

  get #health(): Health {
    if (!this.#ownLease || this.#branch.journal.trouble) return 'storage-failing';
    if (this.#leadership?.isStuck) return 'cannot-lead';
    return this.#server?.gateway.health ?? 'ok';
  }

  async #openLinks(): Promise<LinkAddresses> {
    const attach = async (transport: Transport): Promise<void> => {
      await transport.start(this.#branch.acceptor);
      this.closer.add(transport);
      if (transport instanceof MqttTransport) this.#assignment.brokers.push(transport);
    };
    const sockets = new SocketListener(systemClock, this.own.publicKey);
    await attach(sockets);
    sockets.listenOn(this.#proxy.server);
    return openLinks(this.options, { gatewayKey: this.own.publicKey, isShared: true }, attach);
  }

  #review(leases: readonly Lease[]): void {
    this.#leases = leases;
    this.#leadership?.review(leases[0]?.id === this.membership.id);
    this.#server?.gateway.use(clusterFeature).updateBranches(leases);
    this.#assignment.review(leases);
    this.#branch.review();
    this.#proxy.review();
    if (this.#needsSecrets) void this.#fetchSecrets();
  }

  async #startLead(behind: OwnAddresses, onFenced: () => void): Promise<GatewayServer> {
    await fetchSecrets(this.pool, this.options.data);
    const store = new PostgresStore(this.pool);
    store.fenced.on(onFenced);
    return startGateway({ ...this.options, store, behind });
  }

  /** A lead reads the owner's token only as it starts, so it closes here and starts again at the next heartbeat. */
  #takeNewSecrets(): void {
    void this.#leadership?.close();
    void this.#fetchSecrets();
  }

  /** If it fails, the next heartbeat tries again. */
  async #fetchSecrets(): Promise<void> {
    this.#needsSecrets = false;
    const isDone = await withinLease(fetchSecrets(this.pool, this.options.data).then(() => true));
    this.#needsSecrets ||= !isDone;
  }

  #onLeading(server: GatewayServer): void {
    const branches = server.gateway.use(clusterFeature);
    // If a notification fails, the branch finds the rows at its next heartbeat.
    branches.written.on((branch) => notify(this.pool, branch).catch(() => undefined));
    branches.updateBranches(this.#leases);
    this.#announce(server);
  }

  /** Wrong settings end a gateway that is starting. One that already serves devices lets another try. */
  #onFailedToLead(error: unknown): void {
    if (!this.#isReady && error instanceof MidgeError && error.code !== 'storage') this.#refused.abort(error);
    else this.options.notice(`this gateway could not take the lead: ${messageOf(error)}`);
    this.membership.yieldLead();
  }

  #announce(addresses: GatewayServer | OwnAddresses): void {
    if (!this.#isReady) this.options.onReady(addresses);
    this.#isReady = true;
  }
}
