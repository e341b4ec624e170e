import * as v from 'valibot';
import { addressOn, GATEWAY } from '../../../runtime/acl/address.ts';
import { PRIORITIES } from '../../../runtime/acl/message.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { DAY } from '../../../runtime/base/units.ts';
import type { AgentStatus } from '../../../runtime/host/status.ts';
import { formatJoinToken } from '../../../runtime/link/join-token.ts';
import { count, milliseconds, route } from '../../../runtime/node/api.ts';
import { type Caller, checkReaches, formatLabels, isLimited, type Labels } from '../../../runtime/node/caller.ts';
import { nextStep } from '../../features/deploy/next-step.ts';
import { mayOperate } from '../../features/mobility/access.ts';
import {
  DeviceQueue,
  QUEUE_KINDS,
  type QueuedMessage,
  type QueuePage,
  type QueueSummary,
} from '../devices/device-queue.ts';
import { type DeviceStatus, statusOf } from '../devices/device-status.ts';
import { checkCount, hasAll, parseLabels } from '../devices/labels.ts';
import type { Member } from '../devices/member.ts';
import type { Gateway } from '../gateway.ts';
import { noDevices, select } from './selecting.ts';

/** Where devices can reach the gateway, without any of its own credentials. */
export interface Addresses {
  readonly mqtt: string;
  readonly line: string;
  /** The phone app, if the gateway serves it over HTTPS. */
  readonly phone?: string;
}

/** What a device will be told to do about an agent when it is next reached. */
export interface WaitingDeployment {
  readonly rollout: number;
  readonly agent: string;
  readonly action: 'install' | 'remove' | 'park';
  readonly version: string | null;
}

export interface ListedDevice extends DeviceStatus, QueueSummary {
  /** None while it is online. */
  readonly deployments: readonly WaitingDeployment[];
}

export interface Listing {
  readonly devices: readonly ListedDevice[];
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

export function deviceRoutes(gateway: Gateway, addresses: Addresses) {
  const { fleet, node } = gateway;
  const queueOf = (name: string, caller: Caller): DeviceQueue => {
    checkReaches(caller, name);
    return new DeviceQueue(node, fleet.find(name), caller);
  };
  const listed = (member: Member, caller: Caller): ListedDevice => ({
    ...statusOf(member),
    agents: [...member.agents.values()].filter(({ name }) =>
      mayOperate(gateway.travel.register, caller, addressOn(member.name, name)),
    ),
    deployments: member.presence ? [] : deploymentsFor(gateway, member),
    ...new DeviceQueue(node, member, caller).summary(),
  });
  return [
    /** Lists devices and their agents, as last reported. */
    route('GET', '/v1/devices', 'read', { to: v.optional(v.string(), 'all') }, ({ to }, { caller }): Listing => {
      const names = select(gateway, to, caller).targets.map(({ name }) => name);
      const showsOwn = caller.reaches(GATEWAY) && (to === 'all' || names.includes(GATEWAY));
      return {
        devices: names.filter((name) => name !== GATEWAY).map((name) => listed(fleet.find(name), caller)),
        agents: showsOwn ? node.host.list() : [],
        dropped: showsOwn ? gateway.dropped : 0,
      };
    }),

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

function deploymentsFor({ deployer: { rollouts, whereabouts } }: Gateway, member: Member): WaitingDeployment[] {
  return [...rollouts.agentsFor(member.name)].flatMap((agent) => {
    const view = whereabouts.viewOf(member, agent);
    // An agent that is away gets its orders where it is.
    const step = view.host ? undefined : nextStep(rollouts.concerning(member.name, agent), view, agent);
    const version = step?.action === 'install' ? step.install.version : null;
    return step ? { rollout: step.rollout.id, agent, action: step.action, version } : [];
  });
}

/** A limited token gives its own labels and no others, which could bring a device what is not its holder's to see. */
function labelsGivenBy(caller: Caller, asked: Labels): Labels {
  if (!isLimited(caller)) return asked;
  if (hasAll(caller.labels, asked)) return caller.labels;
  throw new MidgeError('denied', `the token "${caller.name}" can give only the labels ${formatLabels(caller.labels)}.`);
}
