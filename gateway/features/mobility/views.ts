import { nameOf, nameOn, nodeOf } from '../../../runtime/acl/address.ts';
import type { TravelLimits } from '../../../runtime/bundle/travel-limits.ts';
import type { AgentStatus } from '../../../runtime/host/status.ts';
import type { Caller } from '../../../runtime/node/api/caller.ts';
import { nodeShownTo, textShownTo } from '../../core/access/other-devices.ts';
import { type LogEntry, statusFrom, type Traveller, whyMissing } from '../locations/location-registry.ts';
import type { MigrationCoordinator } from './coordinator.ts';

/** What the API says of an agent that travels. */
export interface Attributes {
  readonly address: string;
  /** Its home URL, which never changes. */
  readonly url: string;
  readonly app: string | null;
  readonly version: string | null;
  readonly owner: string;
  readonly parent: string | null;
  readonly state: 'home' | 'visiting' | 'moving' | 'missing' | 'ended';
  /** Where it is, or last was: `another device`, if the caller's token does not reach that. */
  readonly place: string;
  readonly destination: string | null;
  readonly epoch: number;
  readonly hops: number;
  readonly limits: TravelLimits;
  /** Null while it is on no journey. */
  readonly expiresAt: string | null;
  /** Why it has ended, or is missing. */
  readonly reason: string | null;
  /** As last reported. */
  readonly status: AgentStatus | null;
}

export type RouteEntry = Omit<LogEntry, 'time'> & { readonly time: string };

export function attributesOf(
  { deployer, fleet }: MigrationCoordinator,
  traveller: Traveller,
  caller: Caller,
): Attributes {
  const { address, isCopy, parent, journey, place, epoch, label, move, ended } = traveller;
  const reported = ended ? undefined : deployer.locator.targetOf(place)?.agents.get(nameOn(place, address));
  const status = reported ?? (label && statusFrom(nameOf(address), label));
  const isHome = place === nodeOf(address);
  const isRemoved = isHome && !move && !reported && !isCopy;
  const isMissing = traveller.missingUntil !== undefined;
  const isGone = isMissing || ended !== null || isRemoved;
  const state = isMissing ? 'missing' : isGone ? 'ended' : move ? 'moving' : isHome ? 'home' : 'visiting';
  const isOnJourney = !isGone && (state !== 'home' || isCopy);
  const reason = isMissing ? whyMissing(traveller) : (ended?.reason ?? (isRemoved ? 'it was removed at home.' : null));
  const shown = (text: string): string => textShownTo(fleet, caller, text, place);
  return {
    address,
    url: `/v1/agents/${address}`,
    app: status?.app ?? null,
    version: status?.version ?? null,
    owner: journey.owner,
    parent,
    state,
    place: nodeShownTo(caller, place),
    destination: move?.to ? nodeShownTo(caller, move.to) : null,
    epoch,
    hops: journey.hops,
    limits: journey.limits,
    expiresAt: isOnJourney ? new Date(journey.expiresAt).toISOString() : null,
    reason: reason && shown(reason),
    status: isGone || !status ? null : { ...status, problem: status.problem && shown(status.problem) },
  };
}

export function entryShownTo({ fleet }: MigrationCoordinator, caller: Caller, entry: LogEntry): RouteEntry {
  const { time, from, to, reason } = entry;
  return {
    ...entry,
    time: new Date(time).toISOString(),
    from: nodeShownTo(caller, from),
    to: to && nodeShownTo(caller, to),
    reason: reason && textShownTo(fleet, caller, reason, from, to),
  };
}
