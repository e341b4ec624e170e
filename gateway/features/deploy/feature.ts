import { MANAGER, nameOf } from '../../../runtime/acl/address.ts';
import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { checkRoot } from '../../core/identity.ts';
import { locationsFeature } from '../locations/feature.ts';
import { Deployer } from './deployer.ts';
import { followFleet } from './fleet-events.ts';
import { rolloutRoutes } from './routes.ts';
import { trustRoutes } from './trust-routes.ts';

/** Brings each node to the bundles and the trust list that it should have, by rollouts. */
export const deployFeature = {
  name: 'deploy',
  async open(gateway: Gateway) {
    const { node, options, rootKey } = gateway;
    const { registry } = gateway.use(locationsFeature);
    const deployer = new Deployer(gateway, registry);
    await deployer.restore();
    checkRoot(options.rootKey, rootKey, deployer.trust.current.root);
    followFleet(deployer, registry);
    node.router.addHandler(MANAGER, ({ message }) => {
      const isAnswer = message.inReplyTo !== undefined && nameOf(message.sender) === MANAGER;
      if (isAnswer && !deployer.resync.hear(message)) deployer.reconciler.hear(message);
      return false;
    });
    return {
      deployer,
      routes: () => [...rolloutRoutes(deployer), ...trustRoutes(deployer)],
      start: () => deployer.start(),
      close: () => deployer.close(),
    };
  },
} satisfies GatewayFeature;
