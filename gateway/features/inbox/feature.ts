import type { Gateway, GatewayFeature, GatewayOptions } from '../../core/gateway.ts';
import { eraseBefore } from '../../core/retention/erasable-log.ts';
import { checkRetention, Sweeper } from '../../core/retention/sweeper.ts';
import { inboxRoutes } from './routes.ts';

export interface InboxOptions extends GatewayOptions {
  /** For how many milliseconds messages are kept. The default is for good. */
  readonly keepInbox?: number;
}

/** Streams the operators' inbox, and erases its old messages. */
export const inboxFeature = {
  name: 'inbox',
  open({ node, options }: Gateway) {
    const { keepInbox }: InboxOptions = options;
    checkRetention('--keep-inbox', keepInbox);
    const sweeper = new Sweeper(node, 'messages in the inbox', keepInbox, (before) =>
      eraseBefore(node.operator.inbox, before, node.services.time.now()),
    );
    return { routes: () => inboxRoutes(node), start: () => sweeper.start(), close: () => sweeper.close() };
  },
} satisfies GatewayFeature;
