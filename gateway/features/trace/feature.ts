import * as v from 'valibot';
import { text } from '../../../runtime/features/reports/checks.ts';
import { count, route } from '../../../runtime/node/api/route.ts';
import { upTo } from '../../core/api/fields.ts';
import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { Trace } from './trace.ts';

const QUERY = {
  limit: upTo(1000, 100),
  before: v.optional(count()),
  text: v.optional(text(200)),
  management: v.optional(v.literal('true')),
};

/** Keeps the latest messages through the gateway, for `midge trace` and the console. */
export const traceFeature = {
  name: 'trace',
  open({ node }: Gateway) {
    const trace = new Trace();
    node.router.routed.on((parcel, progress) => {
      // A message that is leaving was traced already, when it was routed `here`.
      if (progress !== 'leaving') trace.add(parcel, node.services.time.now());
    });
    const routes = () => [
      /** Lists the latest messages through the gateway, newest first. For the next page, `before` is the last one's `number`. */
      route('GET', '/v1/trace', 'read', QUERY, ({ management, ...query }, { caller }) =>
        node.services.journal.settled(trace.read({ ...query, management: management !== undefined }, caller)),
      ),
    ];
    return { routes };
  },
} satisfies GatewayFeature;
