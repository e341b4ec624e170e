import { nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Deployer } from '../deploy/deployer.ts';
import type { LocationRegistry, Traveller } from '../locations/location-registry.ts';
import type { Ports } from './ports.ts';

/** Ends the copies of an agent that an operator has removed. One that ends itself leaves its copies be. */
export class Orphans {
  constructor(
    private readonly node: Node,
    private readonly register: LocationRegistry,
    private readonly ports: Ports,
  ) {}

  /** @param isRemoved is asked of the address that each copy descends from */
  endCopies(isRemoved: (family: string) => boolean): void {
    for (const copy of [...this.register.away.values()]) {
      const { family } = copy.journey;
      if (copy.parent === null || copy.isOrphan || !isRemoved(family)) continue;
      copy.isOrphan = true;
      this.register.save(copy);
      this.node.notice(`ending ${copy.address} on ${copy.place}, since it is a copy of ${family}.`, 'info');
      this.review(copy);
    }
  }

  /** The order misses one that is on the move, so it is given again wherever that comes to rest. */
  review({ address, place, isOrphan, move, ended }: Traveller): void {
    if (isOrphan && !move && !ended) this.ports.order(place, 'remove', address);
  }
}

/** Whether an agent is to go, though its node may not have heard yet. */
export function isBeingRemoved(register: LocationRegistry, deployer: Deployer, address: string): boolean {
  const home = deployer.locator.targetOf(nodeOf(address));
  const isOwed = (status: string | undefined): boolean => status === 'due' || status === 'sending';
  if (register.get(address)?.isOrphan) return true;
  return (
    home !== undefined &&
    deployer.rollouts
      .concerning(home.name, nameOf(address))
      .some((one) => !one.record.install && isOwed(one.statusOn(home)))
  );
}
