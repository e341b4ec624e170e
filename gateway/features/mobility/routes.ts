import * as v from 'valibot';
import { addressOf, isName, nameOf, nameOn, nodeOf } from '../../../runtime/acl/address.ts';
import { MidgeError, quote } from '../../../runtime/base/errors.ts';
import { DEFAULT_MOVE_TIMEOUT, MoveTimeout } from '../../../runtime/features/mobility/limits.ts';
import { type Caller, checkReaches } from '../../../runtime/node/api/caller.ts';
import { type Call, count, milliseconds, route } from '../../../runtime/node/api/route.ts';
import { nodeShownTo } from '../../core/access/other-devices.ts';
import { Located } from '../../core/api/located.ts';
import type { Outcome } from '../../core/devices/orders.ts';
import { checkDestination, mayOperate } from '../locations/access.ts';
import type { Traveller } from '../locations/location-registry.ts';
import { auditedOrder, orderAgent } from './agent-orders.ts';
import type { MigrationCoordinator } from './coordinator.ts';
import { POSTED, postAgent } from './post-agent.ts';
import { type Attributes, attributesOf, entryShownTo } from './views.ts';

const AGENT = { address: v.string() };
const WAITING = { ...AGENT, wait: v.optional(milliseconds, 30_000) };
const MOVING = { ...WAITING, timeout: v.optional(v.pipe(count(), MoveTimeout), DEFAULT_MOVE_TIMEOUT) };

export function travellerRoutes(coordinator: MigrationCoordinator) {
  const { registry } = coordinator;
  const attributes = (address: string, caller: Caller): Attributes =>
    attributesOf(coordinator, recordOf(coordinator, address, caller), caller);
  const change = (action: string, address: string, call: Call, wait: number): Promise<Outcome<unknown>> => {
    checkExists(coordinator, address, call.caller);
    return orderAgent(coordinator, address, wait, call, () => auditedOrder(coordinator, call, action, address));
  };
  /** Gives the order, and waits for the move that follows it. */
  const send = async (
    action: string,
    input: { address: string; to?: string; timeout: number; wait: number },
    call: Call,
  ) => {
    const { address, to, timeout, wait } = input;
    checkExists(coordinator, address, call.caller);
    const destination = to ?? nodeOf(address);
    checkDestination(coordinator.fleet, call.caller, destination);
    const end = coordinator.node.services.clock.monotonic() + wait;
    let first = 0;
    const { result: mover, ...receipt } = await orderAgent(coordinator, address, wait, call, (node) => {
      if (action !== 'clone' && node === destination)
        throw new MidgeError('conflict', `${address} is on ${node} already.`);
      first = registry.get(address)?.logged ?? 0;
      return auditedOrder(coordinator, call, action, to ? `${address} to ${to}` : address, { to, timeout });
    });
    const left = end - coordinator.node.services.clock.monotonic();
    const result =
      typeof mover === 'string'
        ? await outcomeOf(coordinator, mover, mover === address ? first : 0, left, call)
        : undefined;
    return { ...receipt, result } satisfies Outcome<Attributes>;
  };

  return [
    /** Lists the agents that have travelled. */
    route('GET', '/v1/agents', 'read', { address: v.optional(v.string()) }, ({ address }, { caller }) =>
      (address === undefined ? registry.all : [registry.get(address) ?? []].flat())
        .filter((one) => mayOperate(registry, caller, one.address))
        .map((one) => attributesOf(coordinator, one, caller)),
    ),

    /** Gives an agent a home at the gateway, and sends it to its first node. */
    route('POST', '/v1/agents', 'deploy', POSTED, async (input, call) => {
      const { address, logged } = postAgent(coordinator, input, call);
      await outcomeOf(coordinator, address, logged, input.wait, call);
      const posted = attributesOf(coordinator, registry.get(address) as Traveller, call.caller);
      return new Located(201, posted.url, posted);
    }),

    /** Redirects to the agent on the node where it is now. */
    route('GET', '/v1/agents/:address', 'read', AGENT, ({ address }, { caller }) => {
      checkExists(coordinator, address, caller);
      const place = registry.placeOf(address);
      const node = caller.reaches(place) ? place : nodeOf(address);
      return new Located(307, `/v1/nodes/${node}/agents/${nameOn(node, address)}`, {
        address,
        place: nodeShownTo(caller, place),
      });
    }),

    /** Gives a traveller's owner, place, hops and limits. */
    route('GET', '/v1/agents/:address/attributes', 'read', AGENT, ({ address }, { caller }) =>
      attributes(address, caller),
    ),

    /** Gives what was last reported of a traveller, which needs no link. */
    route('GET', '/v1/agents/:address/status', 'read', AGENT, ({ address }, { caller }) => {
      const { state, place, reason, status } = attributes(address, caller);
      return { state, place, reason, status };
    }),

    /** Gives an agent's travel log. */
    route('GET', '/v1/agents/:address/log', 'read', AGENT, async ({ address }, { caller }) => {
      const entries = await registry.logOf(recordOf(coordinator, address, caller).address);
      return entries.map((entry) => entryShownTo(coordinator, caller, entry));
    }),

    /** Asks for an agent's state, wherever it is. */
    route('GET', '/v1/agents/:address/state', 'read', WAITING, ({ address, wait }, call) => {
      checkExists(coordinator, address, call.caller);
      const question = { action: 'state', args: {}, priority: 'bulk', isQuestion: true } as const;
      return orderAgent(coordinator, address, wait, call, () => question);
    }),

    /** Moves an agent, with its state and its mail. */
    route('POST', '/v1/agents/:address/move', 'deploy', { ...MOVING, to: v.string() }, (input, call) =>
      send('move', input, call),
    ),
    /** Makes a copy of an agent on a node. */
    route('POST', '/v1/agents/:address/clone', 'deploy', { ...MOVING, to: v.string() }, (input, call) =>
      send('clone', input, call),
    ),
    /** Brings an agent home. */
    route('POST', '/v1/agents/:address/recall', 'deploy', MOVING, (input, call) => send('recall', input, call)),

    ...(['stop', 'start'] as const).map((action) =>
      /** Stops or starts an agent, wherever it is. */
      route('POST', `/v1/agents/:address/${action}`, 'deploy', WAITING, ({ address, wait }, call) =>
        change(action, address, call, wait),
      ),
    ),

    /** Ends a copy, or a posted agent and its copies. */
    route('DELETE', '/v1/agents/:address', 'deploy', WAITING, ({ address, wait }, call) => {
      if (!recordOf(coordinator, address, call.caller).isCopy)
        throw new MidgeError('conflict', `${address} was deployed. Remove it with \`midge agent remove\`.`);
      coordinator.placements.endCopies((family) => family === address);
      return change('remove', address, call, wait);
    }),
  ];
}

/** Throws unless the agent exists and the caller may operate it. It need never have moved. */
function checkExists(coordinator: MigrationCoordinator, address: string, caller: Caller): void {
  const traveller = coordinator.registry.get(address);
  const [name, home] = [nameOf(address), nodeOf(address)];
  if (!isName(name) || addressOf(name, home) !== address)
    throw new MidgeError('bad-input', `expected an agent as NAME@NODE, but got ${quote(address)}.`);
  if (!traveller?.isCopy) checkReaches(caller, home);
  if (traveller) {
    const { state, reason } = attributesOf(coordinator, recordOf(coordinator, address, caller), caller);
    if (state === 'missing') throw new MidgeError('unreachable', reason as string);
    if (state === 'ended' && traveller.isCopy) throw new MidgeError('not-found', `${address} has ended: ${reason}`);
  }
  const place = coordinator.registry.placeOf(address);
  if (traveller?.move || coordinator.deployer.locator.targetOf(place)?.agents.has(nameOn(place, address))) return;
  throw new MidgeError('not-found', `there is no agent ${quote(address)}. \`midge ls\` shows those that there are.`);
}

function recordOf({ registry }: MigrationCoordinator, address: string, caller: Caller): Traveller {
  const traveller = registry.get(address);
  if (traveller && mayOperate(registry, caller, address)) return traveller;
  throw new MidgeError(
    'not-found',
    `no agent ${quote(address)} has travelled. \`midge agent travellers\` shows those that have.`,
  );
}

/**
 * Waits for a move to be decided, and throws if it has failed.
 * @param first how many entries its log had before
 */
async function outcomeOf(
  coordinator: MigrationCoordinator,
  address: string,
  first: number,
  wait: number,
  { caller, signal }: Call,
): Promise<Attributes | undefined> {
  const { registry, placements } = coordinator;
  const isDecided = (): boolean => (registry.get(address)?.logged ?? 0) > first;
  await placements.news.until(isDecided, wait, signal);
  if (!isDecided()) return undefined;
  const traveller = registry.get(address) as Traveller;
  const entry = await registry.entryOf(address, first);
  if (!entry?.code) return attributesOf(coordinator, traveller, caller);
  const { to, reason } = entryShownTo(coordinator, caller, entry);
  throw new MidgeError(entry.code, `${address} did not reach ${to}: ${reason}`);
}
