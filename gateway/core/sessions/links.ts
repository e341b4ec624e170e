import { isIPv6 } from 'node:net';
import { hostname } from 'node:os';
import type { Transport } from '../../../runtime/link/transport.ts';
import { type LinkAddress, openTransport } from '../../../runtime/platform/node/links.ts';
import type { MqttRole } from '../../../runtime/platform/node/mqtt/transport.ts';
import { LineListener } from '../../../runtime/platform/node/serial/line-listener.ts';

export interface LinkOptions {
  readonly host: string;
  readonly linePort: number;
  readonly links: readonly LinkAddress[];
}

/** Where devices connect. */
export interface LinkAddresses {
  /** The first outside broker, if there is one. */
  readonly mqtt: string | undefined;
  readonly line: string;
}

export const LOOPBACK = '127.0.0.1';
const EVERY_INTERFACE = ['0.0.0.0', '::'];

/** Opens the serial lines and outside brokers that a gateway was given, and its port for lines over TCP. */
export async function openLinks(
  { host, linePort, links }: LinkOptions,
  role: MqttRole,
  attach: (transport: Transport) => Promise<void>,
): Promise<LinkAddresses> {
  for (const link of links) await attach(await openTransport(link, role));
  const listener = new LineListener(host, linePort);
  await attach(listener);
  return { mqtt: brokersIn(links)[0], line: `tcp://${hostsOf(host).publicHost}:${listener.port}` };
}

/** The outside brokers' addresses, as they are given to devices. */
export const brokersIn = (links: readonly LinkAddress[]): string[] =>
  links.filter(({ kind }) => kind === 'mqtt').map(({ address }) => forDevices(address));

/** What this computer, and what others, call an address that the gateway listens on. */
export function hostsOf(host: string): { readonly ownHost: string; readonly publicHost: string } {
  const literal = isIPv6(host) ? `[${host}]` : host;
  return EVERY_INTERFACE.includes(host)
    ? { ownHost: LOOPBACK, publicHost: hostname() }
    : { ownHost: literal, publicHost: literal };
}

/** Strips the gateway's own login and certificate files from a broker's address. */
function forDevices(address: string): string {
  const url = new URL(address);
  const settings = [...url.searchParams].filter(([name]) => name === 'prefix' || name === 'rate');
  const query = settings.map((setting) => setting.join('=')).join('&');
  return `${url.protocol}//${url.host}${url.pathname}${query && `?${query}`}`;
}
