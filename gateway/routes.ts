import type { gatewayRoutes } from './core/routes/index.ts';
import type { signInRoutes } from './core/routes/sign-ins.ts';
import type { upkeepRoutes } from './core/routes/upkeep.ts';
import type { mapRoutes } from './features/maps/routes.ts';

/** Every route of the gateway's API, as a union. The API client takes its types from it. */
export type GatewayRoute = ReturnType<
  typeof gatewayRoutes | typeof signInRoutes | typeof mapRoutes | typeof upkeepRoutes
>[number];
