import * as v from 'valibot';
import { ACTIONS, formatLabels } from '../../../runtime/node/api/caller.ts';
import { count, milliseconds, route } from '../../../runtime/node/api/route.ts';
import { parseLabels } from '../devices/labels.ts';
import type { Gateway } from '../gateway.ts';

export function adminRoutes({ tokens, audit }: Gateway) {
  return [
    /** Lists the named API tokens, without their secrets. */
    route('GET', '/v1/tokens', 'admin', {}, () => tokens.list()),

    /** Makes a named API token, which cannot be shown again. */
    route(
      'POST',
      '/v1/tokens',
      'admin',
      {
        name: v.string(),
        actions: v.pipe(v.array(v.picklist(ACTIONS)), v.nonEmpty()),
        labels: v.optional(v.array(v.string()), []),
        expires: v.optional(milliseconds),
      },
      ({ name, actions, expires, ...input }, { record }) => {
        const labels = parseLabels(input.labels);
        record('make token', `${name}: ${actions.join(', ')} ${formatLabels(labels)}`.trim());
        return { name, token: tokens.create(name, actions, labels, expires) };
      },
    ),

    /** Revokes an API token. */
    route('DELETE', '/v1/tokens/:name', 'admin', { name: v.string() }, ({ name }, { record }) => {
      record('revoke token', name);
      tokens.revoke(name);
      return { name };
    }),

    /** Gives a page of the audit log. */
    route(
      'GET',
      '/v1/audit',
      'admin',
      { after: v.optional(count()), limit: v.optional(count(10_000), 50) },
      ({ after, limit }) => audit.read(after, limit),
    ),
  ];
}
