import * as v from 'valibot';
import { addressOn } from '../../../runtime/acl/address.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { OCCASIONS } from '../../../runtime/host/saved-states.ts';
import { checkReaches } from '../../../runtime/node/api/caller.ts';
import { type Call, milliseconds, route } from '../../../runtime/node/api/route.ts';
import { giveOrder, type Order } from '../../core/devices/orders.ts';
import { mayOperate } from '../locations/access.ts';
import { orderAgent } from '../mobility/agent-orders.ts';
import type { MigrationCoordinator } from '../mobility/coordinator.ts';

const AGENT = { node: v.string(), name: v.string(), wait: v.optional(milliseconds, 30_000) };

const SLOW_QUESTION = { isQuestion: true, mayGoByMail: true };

const Points = v.array(
  v.looseObject({ name: v.string(), kind: v.string(), driver: v.string(), writer: v.nullish(v.string()) }),
);

export function agentRoutes(coordinator: MigrationCoordinator) {
  /** Access is checked against the agent's home, wherever the agent is. */
  const about = (node: string, name: string, wait: number, call: Call, order: () => Omit<Order, 'node'>) => {
    checkReaches(call.caller, node);
    return orderAgent(coordinator, addressOn(node, name), wait, call, order);
  };
  const change = (action: 'start' | 'stop') =>
    /** Starts or stops an agent. A stopped one keeps its state and its mail. */
    route('POST', `/v1/nodes/:node/agents/:name/${action}`, 'deploy', AGENT, ({ node, name, wait }, call) =>
      about(node, name, wait, call, () => {
        const [address, fresh] = [addressOn(node, name), coordinator.node.operator.newId()];
        const id = call.idFor?.(address, fresh) ?? fresh;
        call.record(action, address, id);
        // The same lane as installs, so that it cannot overtake one.
        return { id, action, args: {}, priority: 'bulk' };
      }),
    );

  return [
    change('start'),
    change('stop'),

    /** Asks a node for an agent's heap, turns, failures, timers and state. */
    route('GET', '/v1/nodes/:node/agents/:name', 'read', AGENT, ({ node, name, wait }, call) =>
      about(node, name, wait, call, () => ({ action: 'inspect', args: {}, ...SLOW_QUESTION })),
    ),

    /** Asks a device for the values of its inputs and outputs. */
    route('GET', '/v1/nodes/:node/io', 'read', { node: AGENT.node, wait: AGENT.wait }, async ({ node, wait }, call) => {
      checkReaches(call.caller, node);
      const question = { node, action: 'io', args: {}, isQuestion: true };
      const { result } = await giveOrder(coordinator, question, { wait, signal: call.signal });
      if (!v.is(Points, result))
        throw new MidgeError('bad-input', `${node} sent something that is not a list of inputs and outputs.`);
      const mayName = (agent: string): boolean => mayOperate(coordinator.registry, call.caller, addressOn(node, agent));
      return result.map((point) =>
        point.writer && !mayName(point.writer) ? { ...point, writer: 'a visitor' } : point,
      );
    }),

    /** Asks a node for an agent's state, or for the one that a swap or a rollback set aside. */
    route(
      'GET',
      '/v1/nodes/:node/agents/:name/state',
      'read',
      { ...AGENT, before: v.optional(v.picklist(OCCASIONS)) },
      ({ node, name, before, wait }, call) =>
        about(node, name, wait, call, () => ({
          action: 'state',
          args: { before },
          priority: 'bulk',
          ...SLOW_QUESTION,
        })),
    ),
  ];
}
