import { addressOf, GATEWAY, nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import type { Failure } from '../../../runtime/acl/replies.ts';
import { quote } from '../../../runtime/base/errors.ts';
import { DEFAULT_LIMITS, LONGEST_JOURNEY, type TravelLimits } from '../../../runtime/bundle/travel-limits.ts';
import { sameBytes } from '../../../runtime/encoding/bytes.ts';
import { mobility } from '../../../runtime/features/mobility/feature.ts';
import type { Label } from '../../../runtime/features/mobility/snapshot.ts';
import { type Departure, isBirth, type Sighting } from '../../../runtime/features/mobility/steps.ts';
import { formatLabels } from '../../../runtime/node/api/caller.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { hasAll, type Labelled } from '../../core/devices/labels.ts';
import type { Deployer } from '../deploy/deployer.ts';
import { isAway, type Journey, type LocationRegistry, type Traveller } from '../locations/location-registry.ts';
import { closedTo } from './admission.ts';
import { isBeingRemoved } from './orphans.ts';
import { type Owner, ownerOf, UNKNOWN_OWNER } from './owners.ts';
import type { Ports } from './ports.ts';

const COPY_NAME = /^(.+)-[0-9a-f]{8}$/;

/** Says who may set out, and holds each journey to its limits. */
export class Journeys {
  constructor(
    private readonly node: Node,
    private readonly register: LocationRegistry,
    private readonly ports: Ports,
    private readonly deployer: Deployer,
  ) {}

  /** The record of an agent that a node has sent off, or nothing if it was not that node's to send. */
  recordFor(from: string, departure: Departure): Traveller | undefined {
    const { agent: address, cause, luggage } = departure;
    const known = this.register.get(address);
    if (cause === 'post') return known?.label === null && from === GATEWAY ? known : undefined;
    if (isBirth(cause)) return known ? undefined : this.#recordOfCopy(from, departure);
    if (this.register.placeOf(address) !== from) return undefined;
    if (known && isAway(known)) {
      if (known.move || known.label?.app !== luggage.app) return undefined;
      return Object.assign(known, { journey: { ...known.journey, ...this.ownerOf(address, luggage) } });
    }
    const journey = this.#begin(address, this.ownerOf(address, luggage), departure.limits);
    if (known && !known.ended) return Object.assign(known, { journey });
    return this.register.replace(blank(address, from, journey, false, null));
  }

  /** Makes the record of a posted agent, which is about to set out from the gateway. */
  enrol(address: string, owner: Owner, limits: TravelLimits): Traveller {
    return this.register.replace(blank(address, GATEWAY, this.#begin(address, owner, limits), true, null));
  }

  /** The record of an agent that a device has, or that has left its home, though the gateway never saw it set out. */
  recover(address: string, device: string, { label, passport }: Partial<Sighting> = {}): Traveller {
    const known = this.register.away.get(address);
    if (known) return known;
    const home = nodeOf(address);
    const stem = COPY_NAME.exec(nameOf(address))?.[1];
    const isCopy = passport?.isCopy ?? (label?.tag === '' && (stem !== undefined || home === GATEWAY));
    const family = isCopy && stem !== undefined ? addressOf(stem, home) : address;
    const fresh = this.#begin(family, ownerOf(this.deployer, address, label, device));
    const journey = {
      ...fresh,
      expiresAt: Math.min(fresh.expiresAt + LONGEST_JOURNEY, passport?.expiresAt ?? fresh.expiresAt),
    };
    return this.register.replace(blank(address, home, journey, isCopy, family === address ? null : family));
  }

  /** A deployment may reach an agent in the middle of a journey, which is then that deployment's. A copy has its parent's. */
  ownerOf(address: string, label: Label | undefined): Owner {
    const traveller = this.register.away.get(address);
    const isAsItSetOut =
      !label || (label.tag === traveller?.label?.tag && sameBytes(label.bundle, traveller.label.bundle));
    if (!traveller?.isCopy || !isAsItSetOut) return ownerOf(this.deployer, address, label);
    const { owner, labels } = traveller.journey;
    return { owner, labels };
  }

  /** Why an agent may not go to a node, whatever is left of its journey. */
  barrier(app: string, { owner, labels }: Owner, node: Labelled, isVisit: boolean): string | undefined {
    if (hasAll(node.labels, labels))
      return isVisit ? closedTo(app, node, this.node.features.use(mobility).visitors) : undefined;
    const scope = `devices labelled ${formatLabels(labels)}, and ${node.name} is not one`;
    return owner === UNKNOWN_OWNER
      ? `the gateway has no record of deploying it, so it keeps to ${scope}. Deploy it again.`
      : `its owner, the token "${owner}", is for ${scope}.`;
  }

  /** Why a move need not even be offered. */
  objection(
    { address, isCopy, journey, place }: Traveller,
    { cause, to, luggage, parent }: Departure,
  ): Failure | undefined {
    if (to === null) return undefined;
    const { limits, hops, expiresAt, family } = journey;
    const member = this.ports.member(to);
    if (!member && to !== GATEWAY) return { code: 'not-found', message: `there is no device ${quote(to)}.` };
    if (member && !member.isReachable) return { code: 'unreachable', message: `${to} is offline.` };
    if (to === place && !isBirth(cause)) return { code: 'conflict', message: `it is on ${to} already.` };
    const isHome = to === nodeOf(address);
    if (isHome && !isCopy) return undefined;
    // A posted agent comes straight from an operator who could as well deploy it there.
    const barrier = this.barrier(luggage.app, journey, member ?? { name: to, labels: {} }, !isHome && cause !== 'post');
    if (barrier) return { code: 'denied', message: barrier };
    if (isHome && cause === 'recall') return undefined;
    if (this.node.services.time.now() >= expiresAt) return { code: 'expired', message: 'its journey has expired.' };
    if (cause === 'post') return undefined;
    if (hops >= limits.hops)
      return { code: 'quota', message: `it has made its ${limits.hops} hops. Raise "travel.hops" in agent.json.` };
    if (!isBirth(cause)) return undefined;
    if (parent !== undefined && isBeingRemoved(this.register, this.deployer, parent))
      return { code: 'not-found', message: `${family} has been removed.` };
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
    const stem = COPY_NAME.exec(nameOf(agent))?.[1];
    const isOfItsKind =
      stem !== undefined && luggage.app.startsWith(stem) && (!elder || elder.label?.app === luggage.app);
    if (!isOfItsKind || this.ports.targetOf(nodeOf(agent))?.agents.has(nameOf(agent))) return undefined;
    const owner = this.ownerOf(parent, luggage);
    return blank(
      agent,
      from,
      elder ? { ...elder.journey, ...owner } : this.#begin(parent, owner, limits),
      true,
      parent,
    );
  }

  #begin(family: string, owner: Owner, limits = DEFAULT_LIMITS): Journey {
    return { ...owner, family, limits, expiresAt: this.node.services.time.now() + limits.lifetime, hops: 0 };
  }
}

function blank(address: string, place: string, journey: Journey, isCopy: boolean, parent: string | null): Traveller {
  return { address, isCopy, parent, journey, place, epoch: 0, label: null, move: null, ended: null, logged: 0 };
}
