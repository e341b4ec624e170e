import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { traceRoutes } from './routes.ts';
import { Trace } from './trace.ts';

/** Keeps the latest messages through the gateway, for `midge trace` and the console. */
export const traceFeature = {
  name: 'trace',
  open({ node }: Gateway) {
    const trace = new Trace();
    node.router.routed.on((parcel, progress) => {
      // One that is leaving has been `here` already.
      if (progress !== 'leaving') trace.add(parcel, node.services.time.now());
    });
    return { routes: () => traceRoutes(node, trace) };
  },
} satisfies GatewayFeature;
