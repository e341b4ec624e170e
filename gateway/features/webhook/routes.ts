import { GATEWAY } from '../../../runtime/acl/address.ts';
import { route } from '../../../runtime/node/api.ts';
import { checkReaches } from '../../../runtime/node/caller.ts';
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
