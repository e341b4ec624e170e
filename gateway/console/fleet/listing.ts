import { useMemo } from 'preact/hooks';
import { compareNames } from '../../../runtime/base/compare-names.ts';
import type { Result } from '../../client/calls.ts';
import { type Query, useQuery } from '../data/use-query.ts';

type Listing = Result<'GET', 'devices'>;
export type ListedDevice = Listing['devices'][number];

/** What the gateway knows of its nodes without asking them, so it costs their links nothing. */
export function useListing(to?: string): Query<Listing> {
  const listing = useQuery('devices', { to }, { every: 2000 });
  const { data } = listing;
  const sorted = useMemo(
    () => data && { ...data, devices: data.devices.toSorted((a, b) => compareNames(a.name, b.name)) },
    [data],
  );
  return { ...listing, data: sorted };
}
