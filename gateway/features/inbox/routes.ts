import * as v from 'valibot';
import { stringifyJson } from '../../../runtime/encoding/json.ts';
import { type Call, count, route } from '../../../runtime/node/api/route.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { readInbox } from '../../../runtime/node/operator/routes.ts';
import { Download } from '../../core/api/download.ts';

const PAGE = 100;
/** An empty line this often keeps proxies from ending a quiet stream. */
const HEARTBEAT = 15_000;

export function inboxRoutes(node: Node) {
  async function* lines(after: number, call: Call): AsyncGenerator<string> {
    // The headers go out with the first line.
    yield '\n';
    for (let seen = after; !call.signal.aborted; ) {
      const page = await readInbox(node, seen, PAGE, HEARTBEAT, call);
      if (call.caller.hasLapsed?.()) return;
      seen = page.at(-1)?.number ?? seen;
      yield `${page.map((received) => stringifyJson(received)).join('\n')}\n`;
    }
  }
  return [
    /** Streams the inbox, a line of JSON for each message as it comes. */
    route('GET', '/v1/inbox/stream', 'read', { after: v.optional(count(), 0) }, ({ after }, call) => {
      return new Download('inbox.jsonl', 'application/x-ndjson', lines(after, call));
    }),
  ];
}
