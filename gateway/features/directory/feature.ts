import { GATEWAY } from '../../../runtime/acl/address.ts';
import { messageOf } from '../../../runtime/base/errors.ts';
import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { deployFeature } from '../deploy/feature.ts';
import { mobilityFeature } from '../mobility/feature.ts';
import { Directory } from './directory.ts';

/** The gateway's `ams` and `df`: who is in the fleet, and what each agent offers. */
export const directoryFeature = {
  name: 'directory',
  async open(gateway: Gateway) {
    const { node, fleet } = gateway;
    const directory = new Directory(node, fleet, gateway.use(deployFeature).deployer);
    await directory.restore();
    const review = (place: string, agent: string): Promise<void> =>
      directory.roster
        .review(place, agent)
        .catch((error) => node.notice(`cannot list the services of ${agent}: ${messageOf(error)}`, 'error'));
    fleet.reported.on(({ name }, agent) => review(name, agent));
    fleet.reset.on(({ name }) => directory.forget(name));
    fleet.removing.on(({ name }) => directory.forget(name));
    gateway.features.find(mobilityFeature)?.coordinator.settled.on((address) => review(GATEWAY, address));
    return directory;
  },
} satisfies GatewayFeature;
