import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { mobilityFeature } from '../mobility/feature.ts';
import { listingRoutes } from './listing-routes.ts';
import { logRoutes } from './log-routes.ts';
import { agentRoutes } from './routes.ts';

/** Lets operators list, inspect, start and stop agents and read their logs, wherever the agents are. */
export const agentsFeature = {
  name: 'agents',
  open(gateway: Gateway) {
    const { coordinator } = gateway.use(mobilityFeature);
    return {
      routes: () => [
        ...listingRoutes(gateway, coordinator.deployer, coordinator.registry),
        ...agentRoutes(coordinator),
        ...logRoutes(coordinator),
      ],
    };
  },
} satisfies GatewayFeature;
