import { GATEWAY } from '../../../runtime/acl/address.ts';
import { messageOf } from '../../../runtime/base/errors.ts';
import { isLasting } from '../../../runtime/node/manager/status-report.ts';
import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { deployFeature } from '../deploy/feature.ts';
import { mobilityFeature } from '../mobility/feature.ts';
import { Catalog } from './catalog.ts';
import { Platform } from './platform.ts';

/** The fleet as one FIPA platform: its agents' FIPA names and services. The bridge and the directory use it. */
export const fipaPlatformFeature = {
  name: 'fipa-platform',
  async open(gateway: Gateway) {
    const { node, fleet } = gateway;
    const { deployer } = gateway.use(deployFeature);
    const platform = new Platform(fleet, deployer);
    const catalog = new Catalog(node, fleet, deployer.bundles, deployer.locator, platform);
    await catalog.rebuild();
    const review = (place: string, agent: string): Promise<void> =>
      catalog
        .review(place, agent)
        .catch((error) => node.notice(`cannot list the services of ${agent}: ${messageOf(error)}`, 'error'));
    node.host.onStatus((status) => isLasting(status) && review(GATEWAY, status.name));
    gateway.features.find(mobilityFeature)?.coordinator.placements.settled.on((address) => review(GATEWAY, address));
    fleet.reported.on(({ name }, agent) => review(name, agent));
    for (const gone of [fleet.reset, fleet.removing]) gone.on(({ name }) => catalog.forget(name));
    return { platform, catalog, close: () => catalog.close() };
  },
} satisfies GatewayFeature;
