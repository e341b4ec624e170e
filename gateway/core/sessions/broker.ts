import { createServer, type Socket } from 'node:net';
import { Aedes, type Client } from 'aedes';
import { KiB } from '../../../runtime/base/units.ts';
import { fingerprintOf } from '../../../runtime/bundle/signed.ts';
import { fromHex } from '../../../runtime/encoding/bytes.ts';
import { brokerPasswordOf } from '../../../runtime/link/join-token.ts';
import type { KeyPair } from '../../../runtime/link/noise.ts';
import { DEFAULT_PREFIX, type DeviceTopics, Topics } from '../../../runtime/link/topics.ts';
import { MAX_PACKET } from '../../../runtime/link/transport.ts';
import { listen } from '../../../runtime/platform/node/listen.ts';
import { isSameSecret, newSecret } from '../../../runtime/platform/node/secrets.ts';

const GATEWAY_USER = 'gateway';
/** aedes would buffer a packet of 256 MB. These are the most bytes that may come without completing one. */
const UNFINISHED = { stranger: 4 * KiB, known: 16 * MAX_PACKET };
/** Connections that it takes beyond two for each device: those of devices that are joining, and of strangers. */
const SPARE_CONNECTIONS = 1024;

/** The client id and the topics that an authenticated device may use. */
interface DeviceAccess extends DeviceTopics {
  readonly id: string;
}

/** What the broker needs of its gateway. */
interface BrokerOwner {
  readonly own: KeyPair;
  readonly fleet: { readonly size: number; knowsOf(key: string, inviteId: string): boolean };
}

export interface Broker {
  readonly port: number;
  /** `USER:PASSWORD` for the gateway's own client. */
  readonly login: string;
  close(): Promise<void>;
}

/** An MQTT broker that carries this gateway's packets and nothing else. A device reaches only its own topics. */
export async function startBroker(gateway: BrokerOwner, host: string, port: number): Promise<Broker> {
  const topics = new Topics(DEFAULT_PREFIX, gateway.own.publicKey);
  const gatewayPassword = newSecret();
  const identities = new WeakMap<Client, DeviceAccess | typeof GATEWAY_USER>();
  const readUpTo = new WeakMap<object, number>();
  const noteProgress = ({ conn }: Client): unknown => readUpTo.set(conn, (conn as Socket).bytesRead);

  /** Connections that have not proved a key, oldest first. */
  const strangers = new Set<object>();

  const aedes = await Aedes.createBroker({
    connectTimeout: 10_000,
    // With a limit, aedes queues packets and works the queue off by recursion, which overflows when a fleet reconnects.
    concurrency: 0,
    preConnect(_client, packet, done) {
      // Nothing is kept for a client that has gone.
      packet.clean = true;
      done(null, true);
    },
    authenticate(client, user = '', password, done) {
      const guess = password?.toString() ?? '';
      const identity =
        user === GATEWAY_USER
          ? isSameSecret(guess, gatewayPassword) && GATEWAY_USER
          : identifyDevice(gateway, topics, user, guess);
      // Taking another's client id would throw it off.
      const isAdmitted = identity !== false && (identity === GATEWAY_USER || client.id.startsWith(identity.id));
      if (isAdmitted) {
        identities.set(client, identity);
        strangers.delete(client.conn);
      }
      done(null, isAdmitted);
    },
    authorizePublish(client, packet, done) {
      const identity = client && identities.get(client);
      if (client) noteProgress(client);
      packet.retain = false;
      const isOwn = identity === GATEWAY_USER || (identity && packet.topic === identity.publishesTo);
      done(isOwn && packet.qos === 0 && packet.payload.length <= MAX_PACKET ? null : new Error('not allowed'));
    },
    authorizeSubscribe(client, subscription, done) {
      const identity = identities.get(client);
      const isOwn = identity === GATEWAY_USER || identity?.subscribesTo.includes(subscription.topic);
      done(null, isOwn ? subscription : null);
    },
  });
  aedes.on('ping', (_, client) => noteProgress(client));

  const sockets = new Set<Socket>();
  const drop = (socket: Socket): void => {
    for (const group of [sockets, strangers]) group.delete(socket);
    socket.destroy();
  };
  const server = createServer({ noDelay: true }, (socket) => {
    const client = aedes.handle(socket);
    for (const group of [sockets, strangers]) group.add(socket);
    socket.once('close', () => drop(socket));
    // The oldest stranger goes, so that idle connections cannot keep devices out.
    if (sockets.size > 2 * gateway.fleet.size + SPARE_CONNECTIONS) drop(strangers.values().next().value as Socket);
    socket.on('readable', () => {
      const limit = identities.has(client) ? UNFINISHED.known : UNFINISHED.stranger;
      if (socket.bytesRead - (readUpTo.get(socket) ?? 0) > limit) socket.destroy();
    });
  });
  const close = async (): Promise<void> => {
    server.close();
    await new Promise<void>((resolve) => aedes.close(resolve));
    for (const socket of sockets) socket.destroy();
  };
  const boundPort = await listen(server, host, port, '--mqtt-port').catch(async (error) => {
    await close();
    throw error;
  });
  return { port: boundPort, login: `${GATEWAY_USER}:${gatewayPassword}`, close };
}

/** The user name is the device's key. The password proves that it holds the key, and names its invite. */
function identifyDevice(
  { fleet, own }: BrokerOwner,
  topics: Topics,
  key: string,
  password: string,
): DeviceAccess | false {
  const [proof = '', inviteId = ''] = password.split('.');
  if (!/^[0-9a-f]{64}$/.test(key) || !fleet.knowsOf(key, inviteId)) return false;
  const publicKey = fromHex(key);
  try {
    if (!isSameSecret(proof, brokerPasswordOf(own, publicKey))) return false;
  } catch {
    // A key of small order.
    return false;
  }
  return { id: fingerprintOf(publicKey), ...topics.of(publicKey) };
}
