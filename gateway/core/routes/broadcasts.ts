import * as v from 'valibot';
import { addressOf, checkName } from '../../../runtime/acl/address.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { isObject } from '../../../runtime/encoding/value.ts';
import { route } from '../../../runtime/node/api/route.ts';
import { draftFromJson, expiring, type Receipt } from '../../../runtime/node/operator/ask.ts';
import { command, SENDING } from '../../../runtime/node/operator/routes.ts';
import type { Gateway } from '../gateway.ts';
import { selectSome } from './selecting.ts';

export type DeviceReceipt = Receipt & { readonly device: string };

export function broadcastRoutes({ node, fleet }: Gateway) {
  return [
    /** Sends a message to the agent of one name on each of some devices. */
    route(
      'POST',
      '/v1/broadcasts',
      'send',
      { ...SENDING, agent: v.string(), to: v.string() },
      ({ message, agent, to, wait, expires }, call): Promise<DeviceReceipt[]> => {
        const targets = selectSome(fleet, to, call.caller);
        if (!isObject(message) || 'receivers' in message || 'replyWith' in message) {
          throw new MidgeError('bad-input', '"message" must be an object without "receivers" and "replyWith".');
        }
        const draft = expiring(node, draftFromJson(node, { ...message, receivers: [checkName(agent)] }), expires);
        return Promise.all(
          targets.map(async ({ name }) => ({
            device: name,
            ...(await command(node, { ...draft, receivers: [addressOf(agent, name)] }, wait, call)),
          })),
        );
      },
    ),
  ];
}
