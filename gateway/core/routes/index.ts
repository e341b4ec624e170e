import { nodeRoutes } from '../../../runtime/features/routes.ts';
import { type Route, route } from '../../../runtime/node/api/route.ts';
import type { Gateway } from '../gateway.ts';
import { adminRoutes } from './admin.ts';
import { deviceRoutes } from './devices.ts';

export const coreRoutes = (gateway: Gateway) => [
  ...nodeRoutes(gateway.node),
  ...deviceRoutes(gateway),
  ...adminRoutes(gateway),
];

/** The core's routes, and those of every open feature. */
export const gatewayRoutes = (gateway: Gateway): Route[] => [
  ...coreRoutes(gateway),
  ...gateway.features.all.flatMap((parts) => parts.routes?.() ?? []),
];

export const descriptionRoutes = (all: () => readonly Route[]) => [
  /** Gives this description. */
  route('GET', '/v1/openapi.json', 'read', {}, async () => (await import('../api/openapi.ts')).describeApi(all())),
];
