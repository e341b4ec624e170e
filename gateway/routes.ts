import type { RoutesOf } from '../runtime/node/api/route.ts';
import type { coreRoutes, descriptionRoutes } from './core/routes/index.ts';
import type { signInRoutes } from './core/routes/sign-ins.ts';
import type { FEATURES } from './features/index.ts';

/** Every route of the gateway's API, as a union. The API client takes its types from it. */
export type GatewayRoute =
  ReturnType<typeof coreRoutes | typeof signInRoutes | typeof descriptionRoutes>[number] | RoutesOf<typeof FEATURES>;
