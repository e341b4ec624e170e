import { nameOn } from '../../../runtime/acl/address.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import type { Call } from '../../../runtime/node/api/route.ts';
import { rethrowFor } from '../../core/access/other-devices.ts';
import { giveOrder, type Order, type Outcome } from '../../core/devices/orders.ts';
import { checkMayOperate } from '../locations/access.ts';
import type { MigrationCoordinator } from './coordinator.ts';

/** The gateway may hear that an order has missed before it hears of the move. */
const PAUSE_AFTER_A_MISS = 250;

/**
 * Gives an order about an agent to the node where it is. One that is on the move is held at its next stop, and one
 * that has left meanwhile is asked for again, for as long as the caller waits.
 * @param orderFor runs just before each attempt
 */
export async function orderAgent<Result>(
  coordinator: MigrationCoordinator,
  address: string,
  wait: number,
  { caller, signal }: Call,
  orderFor: (node: string) => Omit<Order, 'node'>,
): Promise<Outcome<Result>> {
  const { registry } = coordinator;
  const { news, waitingOrders } = coordinator.placements;
  checkMayOperate(registry, caller, address);
  const { clock } = coordinator.node.services;
  const end = clock.monotonic() + wait;
  const left = (): number => Math.max(0, end - clock.monotonic());
  const isAtRest = (): boolean => !registry.get(address)?.move;
  const waiting = { address };
  waitingOrders.add(waiting);
  try {
    for (;;) {
      if (!isAtRest()) await news.until(isAtRest, left(), signal);
      if (!isAtRest()) throw new MidgeError('interrupted', `${address} is on the move. Try again once it has landed.`);
      const node = registry.placeOf(address);
      const { args, ...order } = orderFor(node);
      try {
        const name = nameOn(node, address);
        const patience = { wait: left(), signal };
        return await giveOrder<Result>(
          coordinator,
          { ...order, node, args: { ...args, name }, about: address },
          patience,
        ).catch(rethrowFor(coordinator.fleet, caller));
      } catch (error) {
        if (!(error instanceof MidgeError) || error.code !== 'interrupted' || left() === 0 || signal.aborted)
          throw error;
        if (isAtRest()) await news.wait(Math.min(left(), PAUSE_AFTER_A_MISS), signal);
      }
    }
  } finally {
    waitingOrders.delete(waiting);
  }
}

/** Enters an order in the audit log. It goes in the installs' lane, so that it cannot overtake one. */
export function auditedOrder(
  coordinator: MigrationCoordinator,
  { record }: Call,
  action: string,
  subject: string,
  args: Order['args'] = {},
): Omit<Order, 'node'> {
  const id = coordinator.node.operator.newId();
  record(action, subject, id);
  return { id, action, args, priority: 'bulk' };
}
