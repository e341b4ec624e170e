import { HOUR, MINUTE } from '../../../runtime/units.ts';
import { type Fields, isReachable, now } from '../data/api.ts';
import { usePlace } from '../data/place.ts';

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

/** It stands still in an outage, so that the gateway's last answers still fit the filter. */
let minute = 0;

/** The filters in the address, as the API takes them. The list, the counts, the map and exports all obey them. */
export function useFilter(): Fields {
  const { query } = usePlace();
  const { hours, ...filter } = Object.fromEntries(FILTER_NAMES.map((name) => [name, query[name]]));
  if (isReachable.value) minute = Math.floor(now() / MINUTE) * MINUTE;
  const since = Number(hours) > 0 ? new Date(minute - Number(hours) * HOUR).toJSON() : null;
  return { ...filter, since: since ?? undefined };
}
