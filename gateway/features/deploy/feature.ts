import { MANAGER, nameOf } from '../../../runtime/acl/address.ts';
import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { checkRoot } from '../../core/identity.ts';
import { locationsFeature } from '../locations/feature.ts';
import { Deployer } from './deployer.ts';
import { rolloutRoutes } from './routes.ts';
import { trustRoutes } from './trust-routes.ts';

/** Brings each node to the bundles and the trust list that it should have, by rollouts. */
export const deployFeature = {
  name: 'deploy',
  async open(gateway: Gateway) {
    const { node, fleet, audit, options, rootKey } = gateway;
    const deployer = new Deployer(node, fleet, audit, gateway.use(locationsFeature).registry, rootKey);
    await deployer.restore();
    checkRoot(options.rootKey, rootKey, deployer.trust.current.root);
    fleet.changed.on((member) => deployer.reconsider(member));
    fleet.reported.on((member, agent) => deployer.observe(member, agent));
    fleet.reset.on((member) => deployer.reset(member));
    fleet.removing.on((member) => deployer.forget(member));
    node.router.addHandler(MANAGER, ({ message }) => {
      if (message.inReplyTo !== undefined && nameOf(message.sender) === MANAGER) deployer.hear(message);
      return false;
    });
    return {
      deployer,
      routes: () => [...rolloutRoutes(deployer), ...trustRoutes(gateway, deployer)],
      start: () => deployer.start(),
      close: () => deployer.close(),
    };
  },
} satisfies GatewayFeature;
