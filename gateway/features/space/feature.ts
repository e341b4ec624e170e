import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { spaceRoutes } from './routes.ts';

/** Lets operators read and change a node's information space. */
export const spaceFeature = {
  name: 'space',
  open(gateway: Gateway) {
    return { routes: () => spaceRoutes(gateway) };
  },
} satisfies GatewayFeature;
