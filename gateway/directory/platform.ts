import { addressOf, GATEWAY, nameOf, nodeOf } from '../../runtime/acl/address.ts';
import type { Frame } from '../../runtime/fipa/sl.ts';
import { PI } from '../../runtime/profiles.ts';
import type { Fleet } from '../fleet.ts';

export const AMS = 'ams';
export const DF = 'df';
export const AMS_ADDRESS = addressOf(AMS, GATEWAY);
export const DF_ADDRESS = addressOf(DF, GATEWAY);

/**
 * The whole fleet as the one FIPA platform that others see. On a platform `north`, `clerk@gateway` is `clerk@north`
 * and `pump@pi-1` is `pump.pi-1@north`, so two fleets with the same device names can talk.
 */
export class Platform {
  name = GATEWAY;
  /** Where it takes FIPA messages, if it does. */
  url: string | undefined;

  constructor(private readonly fleet: Fleet) {}

  isForeign(address: string): boolean {
    return this.fleet.peers.has(nodeOf(address));
  }

  largestMessageTo(address: string): number {
    const node = nodeOf(address);
    return (this.fleet.has(node) ? this.fleet.find(node).profile : PI).message;
  }

  outward(address: string): string {
    const node = nodeOf(address);
    if (node === GATEWAY) return addressOf(nameOf(address), this.name);
    return this.fleet.has(node) ? addressOf(`${nameOf(address)}.${node}`, this.name) : address;
  }

  inward(address: string): string {
    if (nodeOf(address).toLowerCase() !== this.name.toLowerCase()) return address;
    const [, agent = '', device = ''] = /^(.+)\.([^.]+)$/.exec(nameOf(address)) ?? [];
    return this.fleet.has(device) ? addressOf(agent, device) : addressOf(nameOf(address), GATEWAY);
  }

  identifierOf(address: string): Frame {
    const name = this.outward(address);
    const addresses = this.url && nodeOf(name) === this.name ? ['sequence', this.url] : undefined;
    return { $: 'agent-identifier', name, addresses };
  }
}
