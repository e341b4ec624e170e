import type { Transport } from '../../runtime/link/transport.ts';
import { saveApiUrl } from '../../runtime/nodejs/api-file.ts';
import { Closer } from '../../runtime/nodejs/closer.ts';
import { MqttTransport } from '../../runtime/nodejs/mqtt-transport.ts';
import { randomBytes, systemClock } from '../../runtime/nodejs/system.ts';
import { keyPairFrom } from '../../runtime/nodejs/x25519.ts';
import { hostsOf, LOOPBACK, openLinks } from '../links.ts';
import { SocketListener } from '../phones/socket-listener.ts';
import type { Addresses } from '../routes/devices.ts';
import { type GatewayServer, type ServerOptions, startGateway } from '../server.ts';
import { Branch } from './branch.ts';
import { openDatabase } from './database.ts';
import { Front, type Lead } from './front.ts';
import { heartbeats, inTime } from './heartbeat.ts';
import { joinFleet } from './joining.ts';
import { Leadership } from './leadership.ts';
import { LEAD, PostgresRelay } from './postgres-relay.ts';
import { PostgresStore } from './postgres-store.ts';
import { type Lease, Roll } from './roll.ts';
import { Shares } from './shares.ts';

export interface ClusterOptions extends Omit<ServerOptions, 'store' | 'behind'> {
  /** The address of a PostgreSQL database. */
  readonly database: string;
  /** Where the other gateways reach this one's API, if not at its own host and port. */
  readonly advertise?: string;
  /** Ends it. The lease is handed back, so that the others take over at once. */
  readonly signal: AbortSignal;
  /** Called once. */
  onReady(server: GatewayServer | (Addresses & { readonly url: string })): void;
  notice(text: string, level?: 'info' | 'warn'): void;
}

/**
 * Runs one of the gateways that share a database. Each is a branch, which owns some of the devices, and the one that
 * has been there longest is also the lead, which runs the rest of the fleet.
 */
export async function runClusterMember(options: ClusterOptions): Promise<void> {
  const closer = new Closer();
  try {
    await run(options, closer);
  } finally {
    await closer.close();
  }
}

async function run(options: ClusterOptions, closer: Closer): Promise<void> {
  const { host, data, notice } = options;
  const pool = await openDatabase(options.database);
  closer.add({ close: () => inTime(pool.end()) });
  const own = keyPairFrom((await joinFleet(pool, data, options.rootKey)).secretKey);
  const roll = new Roll(pool);
  closer.add({ close: () => inTime(roll.leave()) });
  let leases: readonly Lease[] = [];
  const ownLease = (): Lease | undefined => leases.find(({ id }) => id === roll.id);

  const relay = closer.add(
    new PostgresRelay(pool, (reader) => {
      if (reader === LEAD) leadership.server?.gateway.branches.collect();
      else if (reader === roll.id) branch.collect();
    }),
  );
  const now = (): number => Date.now() + Math.round((leases[0]?.skew ?? 0) - (ownLease()?.skew ?? 0));
  const machine = { clock: systemClock, keyPairFrom, randomBytes };
  const branch: Branch = new Branch(machine, { id: roll.id, own, store: relay, now, notice });
  const shares = new Shares(roll.id);
  const attach = async (transport: Transport): Promise<void> => {
    await transport.start(branch.switchboard);
    closer.add(transport);
    if (transport instanceof MqttTransport) shares.brokers.push(transport);
  };
  // First, so that it is closed if a link fails to open; and again last, so that closing links is no news.
  closer.add(branch);
  const links = await openLinks(options, { gatewayKey: own.publicKey, isShared: true }, attach);
  const sockets = new SocketListener(systemClock);
  await attach(sockets);
  closer.add(branch);

  const lead = (): Lead => {
    if (leadership.server) return { url: `http://${LOOPBACK}:${leadership.server.apiPort}`, isHere: true };
    return leases[0] && leases[0].id !== roll.id ? { url: leases[0].url, isHere: false } : undefined;
  };
  const front = closer.add(new Front({ lead, isStoring: () => ownLease() !== undefined && !branch.spool.trouble }));
  sockets.listenOn(front.server);
  const refused = new AbortController();
  let onReady: ClusterOptions['onReady'] | undefined = options.onReady;
  const leadership: Leadership = closer.add(
    new Leadership({
      start: () => startGateway({ ...options, store: new PostgresStore(pool), behind: { ...links, url } }),
      onStarted(server) {
        server.gateway.branches.ring = (reader) => relay.ring(reader);
        server.gateway.branches.muster(leases);
        onReady?.(server);
        onReady = undefined;
      },
      onRefused: (error) => refused.abort(error),
      notice,
    }),
  );
  const port = await front.listen(host, options.port);
  const { ownHost, publicHost } = hostsOf(host);
  const [url, advertised] = [`http://${ownHost}:${port}`, options.advertise ?? `http://${publicHost}:${port}`];
  saveApiUrl(data, url);

  const answer = (): Promise<Lease[]> => relay.listen().then(() => roll.answer(advertised, shares.connected));
  for await (leases of heartbeats(answer, AbortSignal.any([options.signal, refused.signal]))) {
    leadership.review(leases[0]?.id === roll.id);
    leadership.server?.gateway.branches.muster(leases);
    shares.review(leases);
    branch.review();
    if (lead()?.isHere !== false) continue;
    onReady?.({ url, line: links.line, mqtt: links.mqtt ?? "the lead's" });
    onReady = undefined;
  }
  refused.signal.throwIfAborted();
}
