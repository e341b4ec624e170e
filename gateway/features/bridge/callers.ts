import type { Server, Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { capConnections } from '../../core/sessions/connection-cap.ts';
import { type Credentials, sourceOf } from './settings.ts';

const MOST_CONNECTIONS = 64;
const UNLISTED = 'addresses that no peer is known by';

/** The peer at the other end of a connection. One that is known by its certificate comes first. */
export function callerOn(socket: Socket, peers: Record<string, Credentials>): string | undefined {
  const source = sourceOf(socket.remoteAddress ?? '');
  const shown = (socket as Partial<TLSSocket>).getPeerCertificate?.().fingerprint256;
  const fitting = Object.entries(peers).filter(
    ([, { from, certificate }]) => (!from || from.includes(source)) && (!certificate || certificate === shown),
  );
  return (fitting.find(([, { certificate }]) => certificate) ?? fitting[0])?.[0];
}

/** Each address that a peer calls from has its own allowance, and all others share one, so none can shut a peer out. */
export function capCallers(server: Server, peers: Record<string, Credentials>, warn: (text: string) => void): void {
  const listed = Object.values(peers).flatMap(({ from = [] }) => from);
  const poolOf = ({ remoteAddress = '' }: Socket): string =>
    listed.find((source) => source === sourceOf(remoteAddress)) ?? UNLISTED;
  capConnections(server, MOST_CONNECTIONS, poolOf, (pool) => warn(`${MOST_CONNECTIONS} are open from ${pool}.`));
}
