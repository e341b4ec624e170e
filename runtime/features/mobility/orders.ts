import { nodeOf } from '../../acl/address.ts';
import { checked } from '../../base/checking.ts';
import { MidgeError } from '../../base/errors.ts';
import { statusOf } from '../../host/status.ts';
import { agentOrder, type OrderHandler, type Orders } from '../../node/manager/orders.ts';
import type { Departures } from './departures.ts';
import { DEFAULT_MOVE_TIMEOUT, MoveTimeout } from './limits.ts';
import type { MigrationRecords } from './records.ts';
import { checkNode, newCopyAddress } from './requests.ts';

export function mobilityOrders({ host, hosted, services }: MigrationRecords, departures: Departures): Orders {
  /** An agent on a journey ends by way of the gateway, which may have mail on its way to it. */
  const remove = agentOrder(async (name) => {
    const ending = await host.withAgent(name, async (agent) => {
      if (!hosted.get(agent.address)?.passport) return undefined;
      departures.request(agent, { cause: 'end' });
      return statusOf(agent);
    });
    return ending ?? host.remove(name);
  });

  /** The answer is the address of the agent that has set out. */
  const sendOff = (action: 'move' | 'recall' | 'clone'): OrderHandler =>
    agentOrder((name, args) =>
      host.withAgent(name, async (agent) => {
        const { grants, travel: limits } = (await host.components.apps.loadStored(agent.deployment.bundle)).manifest;
        const to = action === 'recall' ? nodeOf(agent.address) : checkNode(args.to);
        const timeout = checked(MoveTimeout, args.timeout ?? DEFAULT_MOVE_TIMEOUT, '"timeout"');
        const grant = action === 'clone' ? 'spawn' : 'move';
        if (action !== 'recall' && !grants.includes(grant))
          throw new MidgeError(
            'denied',
            `${agent.address} does not have the "${grant}" grant. Add it, and deploy again.`,
          );
        if (action !== 'clone') {
          departures.redirect(agent, { to, cause: action, timeout, limits });
          return agent.address;
        }
        const address = newCopyAddress(agent.deployment.app, nodeOf(agent.address), services.randomBytes);
        departures.copy(agent, { cause: 'clone', address, to, timeout }, limits);
        return address;
      }),
    );

  return { remove, move: sendOff('move'), recall: sendOff('recall'), clone: sendOff('clone') };
}
