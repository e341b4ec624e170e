import * as v from 'valibot';
import { addressOf, checkName } from '../../../runtime/acl/address.ts';
import { PRIORITIES } from '../../../runtime/acl/message.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { DAY } from '../../../runtime/base/units.ts';
import { isObject } from '../../../runtime/encoding/value.ts';
import { formatJoinToken } from '../../../runtime/link/join-token.ts';
import { type Caller, checkReaches, formatLabels, isLimited, type Labels } from '../../../runtime/node/api/caller.ts';
import { count, milliseconds, route } from '../../../runtime/node/api/route.ts';
import { draftFromJson, expiring, type Receipt } from '../../../runtime/node/commands/ask.ts';
import { command, SENDING } from '../../../runtime/node/commands/routes.ts';
import { DeviceQueue, QUEUE_KINDS, type QueuedMessage, type QueuePage } from '../devices/device-queue.ts';
import { checkCount, hasAll, parseLabels } from '../devices/labels.ts';
import type { Addresses, Gateway } from '../gateway.ts';
import { isoTime } from '../times.ts';
import { selectSome } from './selecting.ts';

export interface Enrolment extends Addresses {
  readonly name: string;
  readonly token: string;
  readonly expiresAt: string;
}

export type DeviceReceipt = Receipt & { readonly device: string };

const MOST_USES = 1_000_000;
const pairs = v.optional(v.array(v.string()), []);

export function deviceRoutes(gateway: Gateway) {
  const { fleet, node } = gateway;
  const queueOf = (name: string, caller: Caller): DeviceQueue => {
    checkReaches(caller, name);
    return new DeviceQueue(node, fleet.find(name), caller);
  };
  return [
    /** Lists the messages that wait for a device, in the order in which they will go. */
    route(
      'GET',
      '/v1/devices/:name/queue',
      'read',
      {
        name: v.string(),
        kind: v.optional(v.picklist(QUEUE_KINDS)),
        offset: v.optional(count(), 0),
        limit: v.optional(count(1000), 100),
      },
      ({ name, kind, offset, limit }, { caller }): QueuePage => queueOf(name, caller).page(kind, offset, limit),
    ),

    /** Cancels a waiting message that cannot have gone yet. Its sender gets a `failure`. */
    route(
      'DELETE',
      '/v1/devices/:name/queue/:priority/:number',
      ['send', 'deploy'],
      { name: v.string(), priority: v.picklist(PRIORITIES), number: count() },
      ({ name, priority, number }, { caller, record }): QueuedMessage =>
        queueOf(name, caller).cancel(priority, number, record),
    ),

    /** Says where devices can reach the gateway. */
    route('GET', '/v1/addresses', 'read', {}, () => gateway.addresses),

    /** Makes a join token, for one device or with `uses` for many. */
    route(
      'POST',
      '/v1/devices',
      'enroll',
      {
        name: v.string(),
        expires: v.optional(milliseconds, DAY),
        replace: v.optional(v.boolean(), false),
        labels: pairs,
        uses: v.optional(v.pipe(count(MOST_USES), v.minValue(1))),
      },
      async ({ name, expires, replace, uses, ...input }, { caller, record }): Promise<Enrolment> => {
        const labels = labelsGivenBy(caller, parseLabels(input.labels));
        if (uses === undefined && fleet.has(name)) checkReaches(caller, name);
        record(
          replace ? 'replace' : 'enroll',
          `${uses === undefined ? name : `${uses} as ${name}-*`} ${formatLabels(labels)}`.trim(),
        );
        const token = formatJoinToken(await gateway.enroll(name, expires, { replaces: replace, labels, uses }));
        const expiresAt = isoTime(node.services.time.now() + expires);
        return { name, token, expiresAt, ...gateway.addresses };
      },
    ),

    /** Ends the join tokens for a name. */
    route('DELETE', '/v1/invites/:name', 'enroll', { name: v.string() }, ({ name }, { caller, record }) => {
      record('withdraw', `join tokens for ${name}`);
      const withdrawn = fleet.invites.withdraw(name, ({ labels }) => hasAll(labels, caller.labels));
      if (withdrawn === 0) throw new MidgeError('not-found', `no join token for "${name}" is still good.`);
      return { name, withdrawn };
    }),

    /** Takes a device out of the fleet, and refuses its key from then on. */
    route('DELETE', '/v1/devices/:name', 'enroll', { name: v.string() }, ({ name }, { caller, record }) => {
      checkReaches(caller, name);
      record('remove device', name);
      fleet.remove(name);
      return { name };
    }),

    /** Changes the labels of devices. `set` is a list of KEY=VALUE. */
    route('POST', '/v1/labels', 'enroll', { to: v.string(), set: pairs, unset: pairs }, ({ to, set, unset }, call) => {
      // A label brings a device whatever is deployed to it, configuration included.
      if (isLimited(call.caller))
        throw new MidgeError('denied', 'a token that is limited to a label cannot change labels.');
      const targets = selectSome(fleet, to, call.caller);
      const given = parseLabels(set);
      const relabelled = targets.map(({ name, labels }) => {
        const kept = Object.entries(labels).filter(([key]) => !unset.includes(key));
        return { member: fleet.find(name), labels: checkCount({ ...Object.fromEntries(kept), ...given }) };
      });
      call.record('label', [to, formatLabels(given), ...unset.map((key) => `no ${key}`)].filter(Boolean).join(' '));
      for (const { member, labels } of relabelled) member.relabel(labels);
      return relabelled.map(({ member, labels }) => ({ name: member.name, labels }));
    }),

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

/** A limited token may give only its own labels, since another could attract a deployment that its holder may not see. */
function labelsGivenBy(caller: Caller, asked: Labels): Labels {
  if (!isLimited(caller)) return asked;
  if (hasAll(caller.labels, asked)) return caller.labels;
  throw new MidgeError('denied', `the token "${caller.name}" can give only the labels ${formatLabels(caller.labels)}.`);
}
