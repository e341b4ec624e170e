import type { Route } from '../../runtime/node/api.ts';
import { operatorRoutes } from '../../runtime/node/operator-routes.ts';
import type { Gateway } from '../gateway.ts';
import { adminRoutes } from './admin.ts';
import { agentRoutes } from './agents.ts';
import { type Addresses, deviceRoutes } from './devices.ts';
import { rolloutRoutes } from './rollouts.ts';

export const gatewayRoutes = (gateway: Gateway, addresses: Addresses): Route[] => [
  ...operatorRoutes(gateway.node),
  ...deviceRoutes(gateway, addresses),
  ...agentRoutes(gateway),
  ...rolloutRoutes(gateway),
  ...adminRoutes(gateway),
];
