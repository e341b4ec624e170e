import type { Server, Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { capConnections } from '../../core/sessions/connection-cap.ts';
import { type Credentials, sourceOf } from './settings.ts';

const MAX_CONNECTIONS = 64;
const UNLISTED = 'addresses that no peer is known by';

/** The peer at the other end of a connection. A match by certificate wins over a match by address. */
export function identifyPeer(socket: Socket, peers: Record<string, Credentials>): string | undefined {
  const source = sourceOf(socket.remoteAddress ?? '');
  const shown = (socket as Partial<TLSSocket>).getPeerCertificate?.().fingerprint256;
  const fitting = Object.entries(peers).filter(
    ([, { from, certificate }]) => (!from || from.includes(source)) && (!certificate || certificate === shown),
  );
  return (fitting.find(([, { certificate }]) => certificate) ?? fitting[0])?.[0];
}

/** Each peer's address has its own limit, and all other addresses share one, so no stranger can shut a peer out. */
export function capPeerConnections(
  server: Server,
  peers: Record<string, Credentials>,
  warn: (text: string) => void,
): void {
  const listed = Object.values(peers).flatMap(({ from = [] }) => from);
  const poolOf = ({ remoteAddress = '' }: Socket): string =>
    listed.find((source) => source === sourceOf(remoteAddress)) ?? UNLISTED;
  capConnections(server, MAX_CONNECTIONS, poolOf, (pool) => warn(`${MAX_CONNECTIONS} are open from ${pool}.`));
}
