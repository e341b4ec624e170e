import { addressOf, GATEWAY, nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import type { Failure } from '../../../runtime/acl/replies.ts';
import { quote } from '../../../runtime/base/errors.ts';
import { DEFAULT_LIMITS, LONGEST_JOURNEY, type TravelLimits } from '../../../runtime/bundle/travel-limits.ts';
import { sameBytes, toHex } from '../../../runtime/encoding/bytes.ts';
import { mobility } from '../../../runtime/features/mobility/feature.ts';
import type { Label } from '../../../runtime/features/mobility/snapshot.ts';
import { type Departure, isBirth, type Sighting } from '../../../runtime/features/mobility/steps.ts';
import { formatLabels, OWNER } from '../../../runtime/node/api/caller.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Fleet } from '../../core/devices/fleet.ts';
import { hasAll, type Labelled } from '../../core/devices/labels.ts';
import type { Deployer } from '../deploy/deployer.ts';
import { readTag } from '../deploy/tags.ts';
import { isAway, type Journey, type LocationRegistry, type Traveller } from '../locations/location-registry.ts';

type Owner = Pick<Journey, 'owner' | 'labels'>;

/** No token has this name. */
const UNKNOWN_OWNER = '(unknown)';
/** The label that opens a device to visitors. Its value is `all`, or names of apps with dots between. */
const VISITORS_LABEL = 'visitors';
const COPY_NAME = /^(.+)-[0-9a-f]{8}$/;

/** Decides which agents may go where, and holds each journey to its limits. */
export class TravelPolicy {
  constructor(
    private readonly node: Node,
    private readonly registry: LocationRegistry,
    private readonly fleet: Fleet,
    private readonly deployer: Deployer,
  ) {}

  /** The record of a departing agent. Undefined if the node had no right to send it. */
  recordFor(from: string, departure: Departure): Traveller | undefined {
    const { agent: address, cause, luggage: snapshot } = departure;
    const known = this.registry.get(address);
    if (cause === 'post') return known?.label === null && from === GATEWAY ? known : undefined;
    if (isBirth(cause)) return known ? undefined : this.#recordOfCopy(from, departure);
    if (this.registry.placeOf(address) !== from) return undefined;
    if (known && isAway(known)) {
      if (known.move || known.label?.app !== snapshot.app) return undefined;
      return Object.assign(known, { journey: { ...known.journey, ...this.ownerOf(address, snapshot) } });
    }
    const journey = this.#begin(address, this.ownerOf(address, snapshot), departure.limits);
    if (known && !known.ended) return Object.assign(known, { journey });
    return this.registry.replace(newRecord(address, from, journey, false, null));
  }

  /** Makes the record of a posted agent, which is about to set out from the gateway. */
  enroll(address: string, owner: Owner, limits: TravelLimits): Traveller {
    return this.registry.replace(newRecord(address, GATEWAY, this.#begin(address, owner, limits), true, null));
  }

  /** The record of an agent that a device has, or that has left its home, though the gateway never saw it set out. */
  recover(address: string, device: string, { label, passport: metadata }: Partial<Sighting> = {}): Traveller {
    const known = this.registry.away.get(address);
    if (known) return known;
    const home = nodeOf(address);
    const stem = COPY_NAME.exec(nameOf(address))?.[1];
    const isCopy = metadata?.isCopy ?? (label?.tag === '' && (stem !== undefined || home === GATEWAY));
    const family = isCopy && stem !== undefined ? addressOf(stem, home) : address;
    const fresh = this.#begin(family, this.#deployerOf(address, label, device));
    const expiresAt = Math.min(fresh.expiresAt + LONGEST_JOURNEY, metadata?.expiresAt ?? fresh.expiresAt);
    const journey = { ...fresh, expiresAt };
    return this.registry.replace(newRecord(address, home, journey, isCopy, family === address ? null : family));
  }

  /** A deployment during a journey changes the owner. A copy has its parent's owner until it is deployed to. */
  ownerOf(address: string, label: Label | undefined): Owner {
    const traveller = this.registry.away.get(address);
    const isAsItSetOut =
      !label || (label.tag === traveller?.label?.tag && sameBytes(label.bundle, traveller.label.bundle));
    if (!traveller?.isCopy || !isAsItSetOut) return this.#deployerOf(address, label);
    const { owner, labels } = traveller.journey;
    return { owner, labels };
  }

  /** Why an agent may not go to a node, whatever is left of its journey. */
  barrier(app: string, { owner, labels }: Owner, node: Labelled, isVisit: boolean): string | undefined {
    if (hasAll(node.labels, labels)) return isVisit ? this.#whyClosed(app, node) : undefined;
    const scope = `devices labelled ${formatLabels(labels)}, and ${node.name} is not one`;
    return owner === UNKNOWN_OWNER
      ? `the gateway has no record of deploying it, so it keeps to ${scope}. Deploy it again.`
      : `its owner, the token "${owner}", is for ${scope}.`;
  }

  /** Why a move is refused without being offered to its destination. */
  objection(
    { address, isCopy, journey, place }: Traveller,
    { cause, to, luggage: snapshot, parent }: Departure,
  ): Failure | undefined {
    if (to === null) return undefined;
    const { limits, hops, expiresAt, family } = journey;
    const member = this.fleet.get(to);
    if (!member && to !== GATEWAY) return { code: 'not-found', message: `there is no device ${quote(to)}.` };
    if (member && !member.isReachable) return { code: 'unreachable', message: `${to} is offline.` };
    if (to === place && !isBirth(cause)) return { code: 'conflict', message: `it is on ${to} already.` };
    const isHome = to === nodeOf(address);
    if (isHome && !isCopy) return undefined;
    // A posted agent comes straight from an operator who could as well deploy it there.
    const barrier = this.barrier(
      snapshot.app,
      journey,
      member ?? { name: to, labels: {} },
      !isHome && cause !== 'post',
    );
    if (barrier) return { code: 'denied', message: barrier };
    if (isHome && cause === 'recall') return undefined;
    if (this.node.services.time.now() >= expiresAt) return { code: 'expired', message: 'its journey has expired.' };
    if (cause === 'post') return undefined;
    if (hops >= limits.hops)
      return { code: 'quota', message: `it has made its ${limits.hops} hops. Raise "travel.hops" in agent.json.` };
    if (!isBirth(cause)) return undefined;
    if (parent !== undefined && this.#isBeingRemoved(parent))
      return { code: 'not-found', message: `${family} has been removed.` };
    const copies = [...this.registry.away.values()].filter(
      (other) => other.parent !== null && other.journey.family === family && other.address !== address,
    );
    if (copies.length < limits.copies) return undefined;
    const message = `${family} has its ${limits.copies} copies. Raise "travel.copies" in agent.json.`;
    return { code: 'quota', message };
  }

  /** A copy has what is left of its parent's hops and time, so that no chain of copies outlives them. */
  #recordOfCopy(from: string, { agent, parent, limits, luggage: snapshot }: Departure): Traveller | undefined {
    if (parent === undefined || this.registry.placeOf(parent) !== from || nodeOf(agent) !== nodeOf(parent))
      return undefined;
    const parentRecord = this.registry.away.get(parent);
    const stem = COPY_NAME.exec(nameOf(agent))?.[1];
    const isSameApp =
      stem !== undefined &&
      snapshot.app.startsWith(stem) &&
      (!parentRecord || parentRecord.label?.app === snapshot.app);
    if (!isSameApp || this.deployer.locator.targetOf(nodeOf(agent))?.agents.has(nameOf(agent))) return undefined;
    const owner = this.ownerOf(parent, snapshot);
    const journey = parentRecord ? { ...parentRecord.journey, ...owner } : this.#begin(parent, owner, limits);
    return newRecord(agent, from, journey, true, parent);
  }

  /**
   * Who deployed the build that an agent runs. A device could make up a tag, so it counts only if it names a rollout of
   * that very build. Otherwise the agent keeps to devices with every label of its home, which any deployer could reach.
   * @param origin stands in for a home at the gateway, which any token can give a posted agent
   */
  #deployerOf(address: string, label: Label | undefined, origin = GATEWAY): Owner {
    const { rollouts, locator } = this.deployer;
    const home = nodeOf(address);
    const installer = rollouts.concerning(home, nameOf(address)).find(({ id }) => id === readTag(label?.tag).rollout);
    if (label && installer?.record.install?.bundle === toHex(label.bundle))
      return { owner: installer.record.by, labels: installer.record.scope };
    const { [VISITORS_LABEL]: _, ...labels } = locator.targetOf(home === GATEWAY ? origin : home)?.labels ?? {};
    return { owner: Object.keys(labels).length > 0 ? UNKNOWN_OWNER : OWNER.name, labels };
  }

  /**
   * A visitor brings state that its last node could have forged, so no node gets one until an operator has said so.
   * The gateway enforces this, so that it holds for a device of any release, and can be changed remotely.
   */
  #whyClosed(app: string, { name, labels }: Labelled): string | undefined {
    if (name === GATEWAY) {
      const { visitors } = this.node.features.use(mobility);
      return visitors?.publishers ? undefined : 'the gateway takes no visitors. Start it with --visitors.';
    }
    const welcome = labels[VISITORS_LABEL]?.split('.') ?? [];
    if (welcome.includes('all') || welcome.includes(app)) return undefined;
    const remedy = `midge label ${name} ${VISITORS_LABEL}=${[...welcome, app].join('.')}`;
    return `${name} does not take ${app} as a visitor. Allow it with \`${remedy}\`.`;
  }

  /** Its node may not have been told yet. */
  #isBeingRemoved(address: string): boolean {
    if (this.registry.get(address)?.isOrphan) return true;
    const { rollouts, locator } = this.deployer;
    const home = locator.targetOf(nodeOf(address));
    return !!home && rollouts.concerning(home.name, nameOf(address)).some((rollout) => rollout.owesRemovalTo(home));
  }

  #begin(family: string, owner: Owner, limits = DEFAULT_LIMITS): Journey {
    return { ...owner, family, limits, expiresAt: this.node.services.time.now() + limits.lifetime, hops: 0 };
  }
}

function newRecord(
  address: string,
  place: string,
  journey: Journey,
  isCopy: boolean,
  parent: string | null,
): Traveller {
  return { address, isCopy, parent, journey, place, epoch: 0, label: null, move: null, ended: null, logged: 0 };
}
