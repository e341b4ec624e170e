import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { deployFeature } from '../deploy/feature.ts';
import { formRoutes } from './routes.ts';

/** Offers the console the forms of deployed apps, so that a report taken by voice gets the same questions. */
export const formsFeature = {
  name: 'forms',
  open(gateway: Gateway) {
    const { deployer } = gateway.use(deployFeature);
    return { routes: () => formRoutes(gateway, deployer) };
  },
} satisfies GatewayFeature;
