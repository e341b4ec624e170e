import * as v from 'valibot';
import { fromJson } from '../../../runtime/encoding/json.ts';
import { checkAccess, checkKey } from '../../../runtime/features/space/items.ts';
import { checkReaches } from '../../../runtime/node/api/caller.ts';
import { type Call, count, milliseconds, route } from '../../../runtime/node/api/route.ts';
import { giveOrder, type Order, type Outcome } from '../../core/devices/orders.ts';
import type { Gateway, GatewayFeature } from '../../core/gateway.ts';

const NODE = { node: v.string(), wait: v.optional(milliseconds, 30_000) };
const ITEM = { ...NODE, key: v.string() };
const optionalText = v.optional(v.string());

/** Lets operators read and change a node's information space. */
export const spaceFeature = {
  name: 'space',
  open: (gateway: Gateway) => ({ routes: () => spaceRoutes(gateway) }),
} satisfies GatewayFeature;

function spaceRoutes(gateway: Gateway) {
  /** A change waits for a node that is offline. A question does not. */
  const use = (node: string, wait: number, args: Order['args'], call: Call): Promise<Outcome<unknown>> => {
    const isQuestion = args.verb === 'get' || args.verb === 'list';
    const id = gateway.node.operator.newId();
    checkReaches(call.caller, node);
    if (!isQuestion) call.record(`${args.verb} item`, `${args.key} on ${node}`, id);
    return giveOrder(gateway, { id, node, action: 'space', args, isQuestion }, { wait, signal: call.signal });
  };

  return [
    /** Asks for a page of the items in a node's information space. */
    route(
      'GET',
      '/v1/nodes/:node/space',
      'read',
      { ...NODE, prefix: optionalText, after: optionalText, limit: v.optional(count()) },
      ({ node, wait, ...page }, call) => use(node, wait, { verb: 'list', ...page }, call),
    ),

    /** Asks for one item of a node's information space. */
    route('GET', '/v1/nodes/:node/space/item', 'read', ITEM, ({ node, wait, key }, call) =>
      use(node, wait, { verb: 'get', key }, call),
    ),

    /** Adds or replaces an item in a node's information space. */
    route(
      'POST',
      '/v1/nodes/:node/space/item',
      'admin',
      { ...ITEM, value: v.unknown(), access: v.optional(v.unknown()) },
      ({ node, wait, key, ...given }, call) => {
        const access = given.access === undefined ? undefined : checkAccess(fromJson(given.access, 'access'));
        checkKey(key);
        const value = fromJson(given.value, 'value');
        return use(node, wait, { verb: 'put', key, value, access }, call);
      },
    ),

    /** Takes an item out of a node's information space. */
    route('DELETE', '/v1/nodes/:node/space/item', 'admin', ITEM, ({ node, wait, key }, call) =>
      use(node, wait, { verb: 'take', key: checkKey(key) }, call),
    ),
  ];
}
