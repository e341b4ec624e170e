import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { type Credentials, sourceOf } from './settings.ts';

/** The peer at the other end of a connection. One that is known by its certificate comes first. */
export function callerOn(socket: Socket, peers: Record<string, Credentials>): string | undefined {
  const source = sourceOf(socket.remoteAddress ?? '');
  const shown = (socket as Partial<TLSSocket>).getPeerCertificate?.().fingerprint256;
  const fitting = Object.entries(peers).filter(
    ([, { from, certificate }]) => (!from || from.includes(source)) && (!certificate || certificate === shown),
  );
  return (fitting.find(([, { certificate }]) => certificate) ?? fitting[0])?.[0];
}
