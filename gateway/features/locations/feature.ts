import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { LocationRegistry } from './location-registry.ts';

/** Records where each agent is that has ever moved. Deployment reads the record, and mobility changes it. */
export const locationsFeature = {
  name: 'locations',
  async open({ node, fleet }: Gateway) {
    const registry = new LocationRegistry(node.services);
    await registry.restore();
    fleet.placeOf = registry.placeOf;
    return { registry };
  },
} satisfies GatewayFeature;
