import { HOUR, MINUTE } from '../../../runtime/base/units.ts';
import { type Fields, now, queryOf } from '../data/api.ts';
import { usePlace } from '../data/place.ts';
import { type Query, useQuery } from '../data/use-query.ts';

/** As the address has them. `hours` stands for the API's `since`, so that it means the same after a reload. */
export const FILTER_NAMES = [
  'text',
  'severity',
  'kind',
  'acknowledged',
  'device',
  'near',
  'numbers',
  'located',
  'hours',
] as const;

/** The filters in the address, as the API takes them. The list, the counts, the map and exports all obey them. */
export function useFilter(): Fields {
  const { query } = usePlace();
  const { hours, ...filter } = Object.fromEntries(FILTER_NAMES.map((name) => [name, query[name]]));
  const since =
    Number(hours) > 0 ? new Date(Math.floor(now() / MINUTE) * MINUTE - Number(hours) * HOUR).toJSON() : null;
  return { ...filter, since: since ?? undefined };
}

/**
 * Asks about the reports that pass the filters, once the revision is known and whenever it changes.
 * @param every asks at this gap instead
 */
export function useFiltered<Result>(
  path: string | undefined,
  fields: Fields,
  revision: number | undefined,
  every?: number,
): Query<Result> {
  const asked = { ...useFilter(), ...fields };
  const key = queryOf({ ...asked, since: usePlace().query.hours });
  const freshness = every ? { key, every } : { key, revision };
  return useQuery(revision === undefined ? undefined : path, asked, freshness);
}
