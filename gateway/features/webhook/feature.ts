import { GATEWAY } from '../../../runtime/acl/address.ts';
import { checkReaches } from '../../../runtime/node/api/caller.ts';
import { route } from '../../../runtime/node/api/route.ts';
import type { Gateway, GatewayFeature, GatewayOptions } from '../../core/gateway.ts';
import { Webhook } from './webhook.ts';
import { loadWebhookKey } from './webhook-key.ts';

export interface WebhookOptions extends GatewayOptions {
  /** A new address for the webhook, or `false` to end it. Without it, the last one stays. */
  readonly webhook?: string | false;
}

/** Posts what other features publish to one outside address. */
export const webhookFeature = {
  name: 'webhook',
  async open({ node, options, published }: Gateway) {
    const { data, webhook: address }: WebhookOptions = options;
    const webhook = new Webhook(node);
    await webhook.restore();
    published.on((type, content) => webhook.publish(type, content));
    return {
      webhook,
      routes: () => [
        /** Says how the webhook is doing. */
        route('GET', '/v1/webhook', 'read', {}, (_, { caller }) => {
          checkReaches(caller, GATEWAY);
          return node.services.journal.settled(webhook.status());
        }),
      ],
      start() {
        if (data !== undefined) webhook.start(address, () => loadWebhookKey(data));
      },
      close: () => webhook.close(),
    };
  },
} satisfies GatewayFeature;
