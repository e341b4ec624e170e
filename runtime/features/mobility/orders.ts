import { nodeOf } from '../../acl/address.ts';
import { checked } from '../../base/checking.ts';
import { MidgeError } from '../../base/errors.ts';
import type { Value, ValueObject } from '../../encoding/value.ts';
import { type AgentStatus, statusOf } from '../../host/status.ts';
import { DEFAULT_MOVE_TIMEOUT, MoveTimeout } from './limits.ts';
import type { Mobility } from './mobility.ts';
import { checkNode, newCopyAddress } from './requests.ts';

/* The orders that concern travel. */

/** An agent on a journey ends by way of the gateway, which may have mail on its way to it. */
export async function remove({ papers, departures }: Mobility, name: string): Promise<AgentStatus> {
  const { host, stays } = papers;
  const ending = await host.withAgent(name, async (agent) => {
    if (!stays.get(agent.address)?.passport) return undefined;
    departures.onWish(agent, { cause: 'end' });
    return statusOf(agent);
  });
  return ending ?? host.remove(name);
}

/** @returns the address of the agent that has set out */
export async function sendOff(
  { papers, departures }: Mobility,
  action: 'move' | 'recall' | 'clone',
  name: string,
  args: ValueObject,
): Promise<Value> {
  const { host, services } = papers;
  return host.withAgent(name, async (agent) => {
    const { grants, travel: limits } = await host.porter.manifestOf(agent);
    const to = action === 'recall' ? nodeOf(agent.address) : checkNode(args.to);
    const timeout = checked(MoveTimeout, args.timeout ?? DEFAULT_MOVE_TIMEOUT, '"timeout"');
    const grant = action === 'clone' ? 'spawn' : 'move';
    if (action !== 'recall' && !grants.includes(grant))
      throw new MidgeError('denied', `${agent.address} does not have the "${grant}" grant. Add it, and deploy again.`);
    if (action !== 'clone') {
      departures.redirect(agent, { to, cause: action === 'recall' ? action : 'move', timeout, limits });
      return agent.address;
    }
    const address = newCopyAddress(agent.deployment.app, nodeOf(agent.address), services.randomBytes);
    departures.copy(agent, { cause: 'clone', address, to, timeout }, limits);
    return address;
  });
}
