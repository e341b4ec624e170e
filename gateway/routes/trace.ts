import * as v from 'valibot';
import { type Route, route } from '../../runtime/node/api.ts';
import { text } from '../../runtime/reports/checks.ts';
import type { Gateway } from '../gateway.ts';
import { upTo } from './fields.ts';

export function traceRoutes({ node, trace }: Gateway): Route[] {
  return [
    /** Lists the latest messages through the gateway, newest first. */
    route(
      'GET',
      '/v1/trace',
      'read',
      { limit: upTo(1000, 100), text: v.optional(text(200)), management: v.optional(v.literal('true')) },
      ({ management, ...query }, { caller }) =>
        node.services.journal.settled(trace.read({ ...query, management: management !== undefined }, caller)),
    ),
  ];
}
