import { GATEWAY, nameOf, nodeOf } from '../../runtime/acl/address.ts';
import type { Failure } from '../../runtime/acl/replies.ts';
import { quote } from '../../runtime/errors.ts';
import { formatLabels } from '../../runtime/node/caller.ts';
import type { Node } from '../../runtime/node/node.ts';
import { DEFAULT_LIMITS, type TravelLimits } from '../../runtime/travel/limits.ts';
import { type Departure, isBirth } from '../../runtime/travel/steps.ts';
import { hasAll } from '../labels.ts';
import type { Ports } from './ports.ts';
import { isAway, type Journey, type Register, type Traveller } from './register.ts';

export type Owner = Pick<Journey, 'owner' | 'labels'>;

/** Says who may set out, and holds each journey to its limits. */
export class Journeys {
  /** @param ownerOf who deployed an agent that bears this tag */
  constructor(
    private readonly node: Node,
    private readonly register: Register,
    private readonly ports: Ports,
    private readonly ownerOf: (tag: string) => Owner,
  ) {}

  /** The record of an agent that a node has sent off, or nothing if it was not that node's to send. */
  recordFor(from: string, departure: Departure): Traveller | undefined {
    const { agent: address, cause, luggage } = departure;
    const known = this.register.get(address);
    if (cause === 'post') return known?.label === null && from === GATEWAY ? known : undefined;
    if (isBirth(cause)) return known ? undefined : this.#recordOfCopy(from, departure);
    if (this.register.placeOf(address) !== from) return undefined;
    if (known && isAway(known)) return !known.move && known.label?.app === luggage.app ? known : undefined;
    const journey = this.#begin(address, this.ownerOf(luggage.tag), departure.limits);
    if (known && !known.ended) return Object.assign(known, { journey });
    return this.register.replace(blank(address, from, journey, false, null));
  }

  /** Makes the record of a posted agent, which is about to set out from the gateway. */
  enrol(address: string, owner: Owner, limits: TravelLimits): Traveller {
    return this.register.replace(blank(address, GATEWAY, this.#begin(address, owner, limits), true, null));
  }

  /** Why a move need not even be offered. */
  objection({ address, isCopy, journey, place }: Traveller, { cause, to }: Departure): Failure | undefined {
    if (to === null) return undefined;
    const { owner, labels, limits, hops, expiresAt, family } = journey;
    const member = this.ports.member(to);
    if (!member && to !== GATEWAY) return { code: 'not-found', message: `there is no device ${quote(to)}.` };
    if (member && !member.isReachable) return { code: 'unreachable', message: `${to} is offline.` };
    if (to === place && !isBirth(cause)) return { code: 'conflict', message: `it is on ${to} already.` };
    if (to === nodeOf(address) && !isBirth(cause) && (!isCopy || cause === 'recall')) return undefined;
    if (!hasAll(member?.labels ?? {}, labels)) {
      const scope = `is for devices labelled ${formatLabels(labels)}, and ${to} is not one`;
      return { code: 'denied', message: `its owner, the token "${owner}", ${scope}.` };
    }
    if (this.node.services.time.now() >= expiresAt) return { code: 'expired', message: 'its journey has expired.' };
    if (cause === 'post') return undefined;
    if (hops >= limits.hops)
      return { code: 'quota', message: `it has made its ${limits.hops} hops. Raise "travel.hops" in agent.json.` };
    if (!isBirth(cause)) return undefined;
    const copies = [...this.register.away.values()].filter(
      (other) => other.parent !== null && other.journey.family === family && other.address !== address,
    );
    if (copies.length < limits.copies) return undefined;
    return {
      code: 'quota',
      message: `${family} has its ${limits.copies} copies. Raise "travel.copies" in agent.json.`,
    };
  }

  /** A copy has what is left of its parent's hops and time, so that no chain of copies outlives them. */
  #recordOfCopy(from: string, { agent, parent, limits, luggage }: Departure): Traveller | undefined {
    if (parent === undefined || this.register.placeOf(parent) !== from || nodeOf(agent) !== nodeOf(parent))
      return undefined;
    const elder = this.register.away.get(parent);
    const stem = /^(.+)-[0-9a-f]{8}$/.exec(nameOf(agent))?.[1];
    const isOfItsKind =
      stem !== undefined && luggage.app.startsWith(stem) && (!elder || elder.label?.app === luggage.app);
    if (!isOfItsKind || this.ports.targetOf(nodeOf(agent))?.agents.has(nameOf(agent))) return undefined;
    const journey = elder?.journey ?? this.#begin(parent, this.ownerOf(luggage.tag), limits);
    return blank(agent, from, { ...journey }, true, parent);
  }

  #begin(family: string, owner: Owner, limits = DEFAULT_LIMITS): Journey {
    return { ...owner, family, limits, expiresAt: this.node.services.time.now() + limits.lifetime, hops: 0 };
  }
}

function blank(address: string, place: string, journey: Journey, isCopy: boolean, parent: string | null): Traveller {
  return { address, isCopy, parent, journey, place, epoch: 0, label: null, move: null, ended: null, logged: 0 };
}
