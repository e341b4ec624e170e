import { GATEWAY, nodeOf } from '../../../runtime/acl/address.ts';
import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { fipaPlatformFeature } from '../fipa-platform/feature.ts';
import { AMS, DF } from '../fipa-platform/platform.ts';
import { Directory } from './directory.ts';

/** Answers as `ams` and `df`. It must open after the bridge, since it deletes the rows of any peer that is unknown. */
export const directoryFeature = {
  name: 'directory',
  async open(gateway: Gateway) {
    const { node, fleet } = gateway;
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
