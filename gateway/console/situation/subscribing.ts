import { useState } from 'preact/hooks';
import { nodeOf } from '../../../runtime/acl/address.ts';
import { isObject } from '../../../runtime/encoding/value.ts';
import { messageOf } from '../../../runtime/errors.ts';
import type { Unit } from '../../reports/units.ts';
import { call, now } from '../data/api.ts';
import { useMay } from '../data/holder.ts';
import { go, linkTo, usePlace } from '../data/place.ts';
import type { Query } from '../data/use-query.ts';

/** A click that is forgotten must not spend a link's bytes for ever. */
const SUBSCRIPTION_LENGTH = 3_600_000;

export const isFollowed = (unit: Unit | undefined): boolean =>
  unit?.subscription === 'active' || unit?.subscription === 'pending';

/** Whose status it is, if it has said. */
export function nameOfUnit({ address, status }: Unit): string {
  return isObject(status) && typeof status.subject === 'string' && status.subject.trim()
    ? status.subject.slice(0, 100)
    : nodeOf(address);
}

export const subscribe = (address: string): Promise<Unit> =>
  call('POST', `units/${address}/subscription`, {
    onChange: true,
    until: new Date(now() + SUBSCRIPTION_LENGTH).toISOString(),
  });

/** A click on a unit shows it, and subscribes to its status unless the gateway already has. */
export function useOpenUnit(units: Query<Unit[]>): { open(address: string): void; problem: string | undefined } {
  const maySend = useMay('send');
  const { query } = usePlace();
  const [problem, setProblem] = useState<string>();
  function open(address: string): void {
    setProblem(undefined);
    go(linkTo('units', address, query));
    if (maySend && !isFollowed(units.data?.find((unit) => unit.address === address)))
      subscribe(address).then(units.refresh, (error) => setProblem(messageOf(error)));
  }
  return { open, problem };
}
