import type { RemoteInfo } from 'node:dgram';
import { BlockList } from 'node:net';
import { networkInterfaces } from 'node:os';
import multicastDns from 'multicast-dns';
import { Alarm, type Clock } from '../../../runtime/base/clock.ts';
import { systemReason } from '../../../runtime/platform/node/files.ts';

const MDNS_PORT = 5353;
/** Seconds. Short, so that a phone that missed the news of a new address soon asks again. */
const TTL = 10;
const LOOK_EVERY = 3000;

/** Where to answer: this computer's IPv4 addresses, such as `192.168.1.5/24`, and the socket for each. */
export interface Networks {
  list(): string[];
  socketOptions(address: string): multicastDns.Options;
}

/** @param host what the gateway listens on. Loopback is no network, so nothing is announced for it. */
export const localNetworks = (host: string): Networks => ({
  list: () =>
    Object.values(networkInterfaces())
      .flatMap((addresses) => addresses ?? [])
      .filter(
        ({ family, internal, address }) => family === 'IPv4' && !internal && ['0.0.0.0', '::', address].includes(host),
      )
      .flatMap(({ cidr }) => cidr ?? []),
  socketOptions: (address) => ({ interface: address, bind: '0.0.0.0' }),
});

/** Answers for one `.local` name (RFC 6762), on each network with the address that the computer has there now. */
export class Announcer {
  readonly #responders = new Map<string, multicastDns.MulticastDNS>();
  readonly #look: Alarm;

  constructor(
    private readonly name: string,
    private readonly networks: Networks,
    clock: Clock,
    private readonly notice: (text: string) => void,
  ) {
    this.#look = new Alarm(clock, () => this.#follow());
    this.#follow();
  }

  close(): void {
    this.#look.clear();
    for (const responder of this.#responders.values()) responder.destroy();
  }

  #follow(): void {
    const present = this.networks.list();
    for (const [network, responder] of this.#responders) {
      if (!present.includes(network) && this.#responders.delete(network)) responder.destroy();
    }
    for (const network of present)
      if (!this.#responders.has(network)) this.#responders.set(network, this.#answerOn(network));
    this.#look.set(LOOK_EVERY);
  }

  #answerOn(network: string): multicastDns.MulticastDNS {
    const { name } = this;
    const [address, prefix] = network.split('/') as [string, string];
    const neighbours = new BlockList();
    neighbours.addSubnet(address, Number(prefix));
    const options = this.networks.socketOptions(address);
    const responder = multicastDns(options);
    const records = (flush: boolean): multicastDns.ResponseOutgoingPacket => ({
      answers: [{ type: 'A', name, ttl: TTL, flush, data: address }],
      // Section 6.1: this says that there is no IPv6 address, so that nobody waits for one.
      additionals: [{ type: 'NSEC', name, ttl: TTL, flush, data: { nextDomain: name, rrtypes: ['A'] } }],
    });
    responder.on('ready', () => responder.respond(records(true)));
    responder.on('query', ({ id, questions }, asker: RemoteInfo) => {
      const asked = questions.filter((question) => question.name.toLowerCase() === name);
      // Every socket hears every network's queries.
      if (asked.length === 0 || !neighbours.check(asker.address)) return;
      // Sending a reply to port 0 would throw.
      if (asker.port === 0) return;
      if (asker.port === (options.port ?? MDNS_PORT)) responder.respond(records(true));
      // Section 6.7: a plain resolver, such as Android's, needs the answer sent to it, with its question.
      else responder.respond({ ...records(false), id, questions: asked } as multicastDns.ResponseOutgoingPacket, asker);
    });
    responder.once('error', (error) => this.notice(`cannot announce ${name} on ${address}: ${systemReason(error)}.`));
    // A failed bind is reported twice.
    responder.on('error', () => undefined);
    return responder;
  }
}
