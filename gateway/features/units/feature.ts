import { GATEWAY, nameOf, nodeOf, OPERATOR } from '../../../runtime/acl/address.ts';
import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { unitRoutes } from './routes.ts';
import { Units } from './units.ts';

/** Subscribes to agents' status, and keeps each one's track for the map. */
export const unitsFeature = {
  name: 'units',
  async open(gateway: Gateway) {
    const { node } = gateway;
    const units = new Units(node.services, (address) => isReachable(gateway, address));
    await units.restore();
    node.router.addHandler(OPERATOR, ({ message }) => units.receive(message));
    return { units, routes: () => unitRoutes(gateway, units) };
  },
} satisfies GatewayFeature;

function isReachable({ node, fleet }: Gateway, address: string): boolean {
  const [name, home] = [nameOf(address), nodeOf(address)];
  if (home === GATEWAY) return node.host.status(name)?.phase !== 'stopped';
  const member = fleet.get(home);
  return member?.isReachable === true && member.agents.get(name)?.phase !== 'stopped';
}
