import * as v from 'valibot';
import { GATEWAY } from '../../runtime/acl/address.ts';
import { MidgeError } from '../../runtime/errors.ts';
import type { AgentStatus } from '../../runtime/host/status.ts';
import { formatJoinToken } from '../../runtime/link/join-token.ts';
import { count, milliseconds, type Route, route } from '../../runtime/node/api.ts';
import { type Caller, checkReaches, formatLabels, isLimited, type Labels } from '../../runtime/node/caller.ts';
import { DAY } from '../../runtime/units.ts';
import { type DeviceStatus, statusOf } from '../device-status.ts';
import type { Gateway } from '../gateway.ts';
import { checkCount, hasAll, parseLabels } from '../labels.ts';
import { noDevices, select } from './selecting.ts';

/** Where devices can reach the gateway, without any of its own credentials. */
export interface Addresses {
  readonly mqtt: string;
  readonly line: string;
  /** The phone app, if the gateway serves it over HTTPS. */
  readonly phone?: string;
}

export interface Listing {
  readonly devices: readonly DeviceStatus[];
  /** The gateway's own. */
  readonly agents: readonly AgentStatus[];
  /** Packets that belonged to no device. */
  readonly dropped: number;
}

export interface Enrolment extends Addresses {
  readonly name: string;
  readonly token: string;
  readonly expiresAt: string;
}

const MOST_USES = 1_000_000;
const pairs = v.optional(v.array(v.string()), []);

export function deviceRoutes(gateway: Gateway, addresses: Addresses): Route[] {
  const { fleet, node } = gateway;
  return [
    /** Lists devices and their agents, as last reported. */
    route('GET', '/v1/devices', 'read', { to: v.optional(v.string(), 'all') }, ({ to }, { caller }): Listing => {
      const names = select(gateway, to, caller).targets.map(({ name }) => name);
      const showsOwn = caller.reaches(GATEWAY) && (to === 'all' || names.includes(GATEWAY));
      return {
        devices: names.filter((name) => name !== GATEWAY).map((name) => statusOf(fleet.find(name))),
        agents: showsOwn ? node.host.list() : [],
        dropped: showsOwn ? gateway.dropped : 0,
      };
    }),

    /** Says where devices can reach the gateway. */
    route('GET', '/v1/addresses', 'read', {}, () => addresses),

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
        return { name, token, expiresAt: new Date(node.services.time.now() + expires).toISOString(), ...addresses };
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
      const { selector, targets } = select(gateway, to, call.caller);
      if (targets.length === 0) throw noDevices(selector);
      const given = parseLabels(set);
      const relabelled = targets.map(({ name, labels }) => {
        const kept = Object.entries(labels).filter(([key]) => !unset.includes(key));
        return { member: fleet.find(name), labels: checkCount({ ...Object.fromEntries(kept), ...given }) };
      });
      call.record('label', [to, formatLabels(given), ...unset.map((key) => `no ${key}`)].filter(Boolean).join(' '));
      for (const { member, labels } of relabelled) member.relabel(labels);
      return relabelled.map(({ member, labels }) => ({ name: member.name, labels }));
    }),
  ];
}

/** A limited token gives its own labels and no others, which could bring a device what is not its holder's to see. */
function labelsGivenBy(caller: Caller, asked: Labels): Labels {
  if (!isLimited(caller)) return asked;
  if (hasAll(caller.labels, asked)) return caller.labels;
  throw new MidgeError('denied', `the token "${caller.name}" can give only the labels ${formatLabels(caller.labels)}.`);
}
