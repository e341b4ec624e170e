import * as v from 'valibot';
import { stringifyJson } from '../../../runtime/encoding/json.ts';
import { type Call, count, route } from '../../../runtime/node/api/route.ts';
import { readInbox } from '../../../runtime/node/commands/routes.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { Download } from '../../core/api/download.ts';
import type { Gateway, GatewayFeature, GatewayOptions } from '../../core/gateway.ts';
import { eraseBefore } from '../../core/retention/erasable-log.ts';
import { checkRetention, Sweeper } from '../../core/retention/sweeper.ts';

export interface InboxOptions extends GatewayOptions {
  /** For how many milliseconds messages are kept. The default is for good. */
  readonly keepInbox?: number;
}

const PAGE = 100;
/** An empty line this often keeps proxies from ending a quiet stream. */
const HEARTBEAT = 15_000;

/** Streams the operators' inbox, and erases its old messages. */
export const inboxFeature = {
  name: 'inbox',
  open({ node, options }: Gateway) {
    const { keepInbox }: InboxOptions = options;
    checkRetention('--keep-inbox', keepInbox);
    const sweeper = new Sweeper(node, 'messages in the inbox', keepInbox, (before) =>
      eraseBefore(node.operator.inbox, before, node.services.time.now()),
    );
    const routes = () => [
      /** Streams the inbox, a line of JSON for each message as it comes. */
      route('GET', '/v1/inbox/stream', 'read', { after: v.optional(count(), 0) }, ({ after }, call) => {
        return new Download('inbox.jsonl', 'application/x-ndjson', linesOf(node, after, call));
      }),
    ];
    return { routes, start: () => sweeper.start(), close: () => sweeper.close() };
  },
} satisfies GatewayFeature;

async function* linesOf(node: Node, after: number, call: Call): AsyncGenerator<string> {
  // The headers go out with the first line.
  yield '\n';
  for (let seen = after; !call.signal.aborted; ) {
    const page = await readInbox(node, seen, PAGE, HEARTBEAT, call);
    if (call.caller.hasLapsed?.()) return;
    seen = page.at(-1)?.number ?? seen;
    yield `${page.map((received) => stringifyJson(received)).join('\n')}\n`;
  }
}
