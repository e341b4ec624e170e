import { nameOf, nodeOf } from '../../runtime/acl/address.ts';
import type { AgentStatus } from '../../runtime/host/status.ts';
import type { TravelLimits } from '../../runtime/travel/limits.ts';
import type { Gateway } from '../gateway.ts';
import { whyMissing } from './missing.ts';
import { nameOn, statusFrom } from './ports.ts';
import type { LogEntry, Traveller } from './register.ts';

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
  /** Where it is, or last was. */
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

export const homeUrlOf = (address: string): string => `/v1/agents/${address}`;

export function attributesOf({ deployer }: Gateway, traveller: Traveller): Attributes {
  const { address, isCopy, parent, journey, place, epoch, label, move, ended } = traveller;
  const reported = ended ? undefined : deployer.targetOf(place)?.agents.get(nameOn(place, address));
  const status = reported ?? (label && statusFrom(nameOf(address), label));
  const isHome = place === nodeOf(address);
  const isRemoved = isHome && !move && !reported && !isCopy;
  const isMissing = traveller.missingUntil !== undefined;
  const isGone = isMissing || ended !== null || isRemoved;
  const state = isMissing ? 'missing' : isGone ? 'ended' : move ? 'moving' : isHome ? 'home' : 'visiting';
  const isOnJourney = !isGone && (state !== 'home' || isCopy);
  return {
    ...{ address, url: homeUrlOf(address), app: status?.app ?? null, version: status?.version ?? null },
    ...{ owner: journey.owner, parent, state, place, destination: move?.to ?? null, epoch },
    ...{
      hops: journey.hops,
      limits: journey.limits,
      expiresAt: isOnJourney ? new Date(journey.expiresAt).toISOString() : null,
    },
    reason: isMissing ? whyMissing(traveller) : (ended?.reason ?? (isRemoved ? 'it was removed at home.' : null)),
    status: isGone ? null : status,
  };
}

export async function routeOf({ travel }: Gateway, address: string): Promise<RouteEntry[]> {
  return (await travel.register.logOf(address)).map((entry) => ({
    ...entry,
    time: new Date(entry.time).toISOString(),
  }));
}
