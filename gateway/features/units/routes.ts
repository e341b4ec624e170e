import * as v from 'valibot';
import { GATEWAY, nodeOf } from '../../../runtime/acl/address.ts';
import { checkReaches } from '../../../runtime/node/api/caller.ts';
import { milliseconds, route } from '../../../runtime/node/api/route.ts';
import { FOLLOW_FIELDS, waitField } from '../../core/api/fields.ts';
import type { Gateway } from '../../core/gateway.ts';
import { Moment } from '../../core/times.ts';
import type { Units } from './units.ts';

const address = v.pipe(
  v.string(),
  v.regex(/^[\w-]{1,63}@[\w-]{1,63}$/, 'expected an agent as NAME@DEVICE, such as status-monitor@collar-7'),
);

export function unitRoutes({ node, fleet }: Gateway, units: Units) {
  const { journal } = node.services;
  return [
    /** Lists each unit's latest status. */
    route('GET', '/v1/units', 'read', FOLLOW_FIELDS, async ({ after, wait }, { caller, signal }) => {
      await units.updated.until(() => units.list(caller, after).length > 0, wait, signal);
      return journal.settled(units.list(caller, after));
    }),

    /** Gives a unit with its track. */
    route('GET', '/v1/units/:address', 'read', { address }, async ({ address }, { caller }) => {
      const unit = await journal.settled(units.find(address, caller));
      return { ...unit, track: await units.track(unit) };
    }),

    /** Subscribes to a unit's status, and waits for the first update. */
    route(
      'POST',
      '/v1/units/:address/subscription',
      'send',
      {
        address,
        every: v.optional(v.pipe(milliseconds, v.minValue(1000, 'expected a second or more'))),
        onChange: v.optional(v.boolean()),
        until: v.optional(Moment),
        wait: waitField,
      },
      async ({ address, wait, ...terms }, { caller, signal, record }) => {
        checkReaches(caller, nodeOf(address));
        if (nodeOf(address) !== GATEWAY) fleet.find(nodeOf(address));
        record('subscribe', address);
        units.subscribe(address, terms);
        await units.updated.until(() => !units.isPending(address), wait, signal);
        return journal.settled(units.find(address, caller));
      },
    ),

    /** Ends a subscription. The last status and the track stay. */
    route('DELETE', '/v1/units/:address/subscription', 'send', { address }, ({ address }, { caller, record }) => {
      record('unsubscribe', address);
      units.cancel(units.find(address, caller));
      return units.find(address, caller);
    }),

    /** Ends a subscription, and erases the status and the track. */
    route('DELETE', '/v1/units/:address', 'send', { address }, ({ address }, { caller, record }) => {
      record('forget unit', address);
      units.forget(units.find(address, caller));
      return { address };
    }),
  ];
}
