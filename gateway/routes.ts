import * as v from 'valibot';
import { checkName, GATEWAY } from '../runtime/acl/address.ts';
import { verifyBundle } from '../runtime/bundle/bundle.ts';
import { fromBase64 } from '../runtime/encoding/bytes.ts';
import { fromJson } from '../runtime/encoding/json.ts';
import { MidgeError } from '../runtime/errors.ts';
import { LOG_LEVELS } from '../runtime/host/log-book.ts';
import type { AgentStatus } from '../runtime/host/status.ts';
import { formatJoinToken } from '../runtime/link/join-token.ts';
import { count, milliseconds, operatorRoutes, type Route, route } from '../runtime/node/api.ts';
import type { Gateway } from './gateway.ts';
import type { DeviceStatus } from './member.ts';
import { giveOrder } from './orders.ts';
import { saveSourceMap, withSourceLines } from './source-maps.ts';

/** Where devices can reach the gateway, without any of its own credentials. */
export interface Addresses {
  readonly mqtt: string;
  readonly line: string;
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

const DAY = 86_400_000;
/** Longer than a device holds a question about its log. */
const LOG_WAIT = 90_000;
const wait = v.optional(milliseconds, 30_000);
const agent = { node: v.string(), name: v.string(), wait };

/** It comes from a device, so its shape is checked before it is worked on. */
const LogPage = v.object({
  hasMore: v.boolean(),
  lines: v.array(
    v.object({
      number: v.number(),
      time: v.number(),
      agent: v.string(),
      bundle: v.string(),
      level: v.picklist(LOG_LEVELS),
      text: v.string(),
    }),
  ),
});

export function gatewayRoutes(gateway: Gateway, addresses: Addresses): Route[] {
  const { fleet, node: own } = gateway;
  const { journal, time } = own.services;
  // In the same lane as installs, so that orders about one agent take effect in the order given.
  const change = (method: Route['method'], path: string, action: string): Route =>
    route(method, path, agent, ({ node, name, wait }, signal) =>
      giveOrder(gateway, { node, action, args: { name }, priority: 'bulk' }, { wait, signal }),
    );

  return [
    ...operatorRoutes(own),

    route(
      'GET',
      '/v1/devices',
      {},
      (): Listing => ({
        devices: [...fleet.members].map((member) => member.status()),
        agents: own.host.list(),
        dropped: gateway.dropped,
      }),
    ),

    route('GET', '/v1/addresses', {}, () => addresses),

    route(
      'POST',
      '/v1/devices',
      { name: v.string(), expires: v.optional(milliseconds, DAY), replace: v.optional(v.boolean(), false) },
      async ({ name, expires, replace }): Promise<Enrolment> => {
        const token = formatJoinToken(await gateway.enroll(name, expires, replace));
        return { name, token, expiresAt: new Date(time.now() + expires).toISOString(), ...addresses };
      },
    ),

    route('DELETE', '/v1/devices/:name', { name: v.string() }, async ({ name }) => {
      await gateway.remove(name);
      return { name };
    }),

    route(
      'POST',
      '/v1/nodes/:node/agents',
      {
        node: v.string(),
        bundle: v.string(),
        sourceMap: v.optional(v.string()),
        name: v.optional(v.string()),
        config: v.optional(v.record(v.string(), v.unknown())),
        pinned: v.optional(v.boolean()),
        wait,
      },
      ({ node, sourceMap, name, config, pinned, wait, ...input }, signal) => {
        // The device checks for itself. Checking here too spares the link, and tells the operator at once.
        const { profile } = node === GATEWAY ? own.services : fleet.find(node);
        const { id, bytes } = verifyBundle(fromBase64(input.bundle), own.services.trusted, profile.bundle);
        const args = {
          bundle: bytes,
          name: name === undefined ? name : checkName(name),
          config: config && fromJson(config, 'config'),
          pinned,
        };
        if (sourceMap) saveSourceMap(journal, id, sourceMap);
        return giveOrder(gateway, { node, action: 'install', args, priority: 'bulk' }, { wait, signal });
      },
    ),

    route('GET', '/v1/nodes/:node/agents/:name', agent, ({ node, name, wait }, signal) =>
      giveOrder(gateway, { node, action: 'inspect', args: { name }, isQuestion: true }, { wait, signal }),
    ),
    change('POST', '/v1/nodes/:node/agents/:name/stop', 'stop'),
    change('POST', '/v1/nodes/:node/agents/:name/start', 'start'),
    change('DELETE', '/v1/nodes/:node/agents/:name', 'remove'),

    route(
      'GET',
      '/v1/nodes/:node/logs',
      {
        node: v.string(),
        name: v.optional(v.string()),
        after: v.optional(count(), 0),
        follow: v.optional(v.literal('true')),
      },
      async ({ node, name, after, follow }, signal) => {
        const order = { node, action: 'logs', args: { name, after, wait: follow && true }, isQuestion: true };
        const page = v.safeParse(LogPage, (await giveOrder(gateway, order, { wait: LOG_WAIT, signal })).result);
        if (!page.success) throw new MidgeError('bad-input', `${node} sent something that is not a log.`);
        return { ...page.output, lines: await withSourceLines(journal, page.output.lines) };
      },
    ),
  ];
}
