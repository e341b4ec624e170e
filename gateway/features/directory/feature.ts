import { GATEWAY, nodeOf } from '../../../runtime/acl/address.ts';
import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { type BridgeOptions, bridgeFeature } from '../bridge/feature.ts';
import { fipaPlatformFeature } from '../fipa-platform/feature.ts';
import { AMS, DF } from '../fipa-platform/platform.ts';
import { Directory } from './directory.ts';

/** Answers as `ams` and `df`. */
export const directoryFeature = {
  name: 'directory',
  async open(gateway: Gateway) {
    const { node, fleet } = gateway;
    // The rows of unknown peers are deleted below, so this throws unless the bridge has named its peers.
    if ((gateway.options as BridgeOptions).bridge) gateway.use(bridgeFeature);
    const { platform, catalog } = gateway.use(fipaPlatformFeature);
    const directory = new Directory(node.services, platform, catalog);
    await directory.restore(
      (agent) => nodeOf(agent) === GATEWAY || fleet.has(nodeOf(agent)) || platform.isForeign(agent),
    );
    node.router.services.set(AMS, ({ message }) => directory.receiveAtAms(message));
    node.router.services.set(DF, ({ message }) => directory.receiveAtDf(message));
    for (const gone of [fleet.reset, fleet.removing]) gone.on(({ name }) => directory.forget(name));
    return directory;
  },
} satisfies GatewayFeature;
