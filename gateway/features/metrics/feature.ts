import { MidgeError } from '../../../runtime/base/errors.ts';
import { isLimited } from '../../../runtime/node/api/caller.ts';
import { route } from '../../../runtime/node/api/route.ts';
import { Download } from '../../core/api/download.ts';
import type { Gateway, GatewayFeature } from '../../core/gateway.ts';

/** Gives metrics for Prometheus. Its client library is loaded at the first call. */
export const metricsFeature = {
  name: 'metrics',
  open(gateway: Gateway) {
    const routes = () => [
      /** Gives metrics, in the text format of Prometheus. */
      route('GET', '/v1/metrics', 'read', {}, async (_, { caller }) => {
        if (isLimited(caller))
          throw new MidgeError('denied', 'metrics are about the whole fleet, and this token is for part of it.');
        const { metricsOf } = await import('./metrics.ts');
        return new Download('metrics.txt', 'text/plain; version=0.0.4', [await metricsOf(gateway)]);
      }),
    ];
    return { routes };
  },
} satisfies GatewayFeature;
