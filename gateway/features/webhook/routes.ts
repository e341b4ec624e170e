import { GATEWAY } from '../../../runtime/acl/address.ts';
import { checkReaches } from '../../../runtime/node/api/caller.ts';
import { route } from '../../../runtime/node/api/route.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Webhook } from './webhook.ts';

export function webhookRoutes({ services: { journal } }: Node, webhook: Webhook) {
  return [
    /** Says how the webhook is doing. */
    route('GET', '/v1/webhook', 'read', {}, (_, { caller }) => {
      checkReaches(caller, GATEWAY);
      return journal.settled(webhook.status());
    }),
  ];
}
