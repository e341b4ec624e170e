import { addressOf, GATEWAY, MANAGER, nameOf, nodeOf, OPERATOR } from '../../../runtime/acl/address.ts';
import { PI } from '../../../runtime/base/profiles.ts';
import { fipaNameOf } from '../../../runtime/fipa/names.ts';
import type { Frame } from '../../../runtime/fipa/sl.ts';
import type { Fleet } from '../../core/devices/fleet.ts';
import type { Deployer } from '../deploy/deployer.ts';
import { spellingOf } from './any-case.ts';

export const AMS = 'ams';
export const DF = 'df';
export const AMS_ADDRESS = addressOf(AMS, GATEWAY);
export const DF_ADDRESS = addressOf(DF, GATEWAY);
const SERVICES = [AMS, DF, OPERATOR, MANAGER];

/**
 * The whole fleet as the one FIPA platform that others see. On a platform `north`, `logger@gateway` is `logger@north`
 * and `pump@pi-1` is `pump.pi-1@north`, so two fleets with the same device names can talk.
 */
export class Platform {
  name = GATEWAY;
  /** Where it takes FIPA messages, if it does. */
  url: string | undefined;

  constructor(
    private readonly fleet: Fleet,
    private readonly deployer: Deployer,
  ) {}

  isForeign(address: string): boolean {
    return this.fleet.isPeer(nodeOf(address));
  }

  largestMessageTo(address: string): number {
    return (this.fleet.get(nodeOf(address))?.profile ?? PI).message;
  }

  outward(address: string): string {
    const node = nodeOf(address);
    if (node === GATEWAY) return addressOf(nameOf(address), this.name);
    return this.fleet.has(node) ? addressOf(`${nameOf(address)}.${node}`, this.name) : address;
  }

  /** The reverse of `outward`. An exact match wins over one that differs in case. */
  inward(address: string): string {
    if (nodeOf(address).toLowerCase() !== this.name.toLowerCase()) return address;
    const [, agent = '', suffix] = /^(.+)\.([^.]+)$/.exec(nameOf(address)) ?? [];
    const device = suffix && this.#deviceCalled(suffix);
    return device ? this.#agentCalled(agent, device) : this.#agentCalled(nameOf(address), GATEWAY);
  }

  identifierOf(address: string): Frame {
    const name = this.outward(address);
    const addresses = this.url && nodeOf(name) === this.name ? ['sequence', this.url] : undefined;
    return { $: 'agent-identifier', name: fipaNameOf(name), addresses };
  }

  #deviceCalled(name: string): string | undefined {
    const usual = [name, name.toLowerCase()].find((spelling) => this.fleet.has(spelling));
    return (
      usual ??
      spellingOf(
        name,
        Array.from(this.fleet.members, (member) => member.name),
      )
    );
  }

  #agentCalled(name: string, node: string): string {
    const { locator, rollouts } = this.deployer;
    const isThere = (spelling: string): boolean =>
      SERVICES.includes(spelling) || locator.statusOf(addressOf(spelling, node)) !== undefined;
    const known = (): string[] => [...(locator.targetOf(node)?.agents.keys() ?? []), ...rollouts.agentsFor(node)];
    return addressOf([name, name.toLowerCase()].find(isThere) ?? spellingOf(name, known()) ?? name, node);
  }
}
