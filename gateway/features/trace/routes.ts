import * as v from 'valibot';
import { text } from '../../../runtime/features/reports/checks.ts';
import { count, route } from '../../../runtime/node/api/route.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { upTo } from '../../core/api/fields.ts';
import type { Trace } from './trace.ts';

export function traceRoutes(node: Node, trace: Trace) {
  return [
    /** Lists the latest messages through the gateway, newest first. For the next page, `before` is the last one's `number`. */
    route(
      'GET',
      '/v1/trace',
      'read',
      {
        limit: upTo(1000, 100),
        before: v.optional(count()),
        text: v.optional(text(200)),
        management: v.optional(v.literal('true')),
      },
      ({ management, ...query }, { caller }) =>
        node.services.journal.settled(trace.read({ ...query, management: management !== undefined }, caller)),
    ),
  ];
}
