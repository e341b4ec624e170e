import { signal } from '@preact/signals';
import { HOUR, MINUTE } from '../../../runtime/base/units.ts';
import type { Arguments, GatewayApi, Input, Result } from '../../client/calls.ts';
import { queryOf } from '../../client/url.ts';
import { api, now } from './api.ts';
import { useLocation } from './navigation.ts';
import { pause, useLongPoll } from './polling.ts';
import { type Query, useUncheckedQuery } from './use-query.ts';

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
export function useFilter(): Input<'GET', 'reports/counts'> {
  const { query } = useLocation();
  const { hours, ...filter } = Object.fromEntries(FILTER_NAMES.map((name) => [name, query[name]]));
  const since =
    Number(hours) > 0 ? new Date(Math.floor(now() / MINUTE) * MINUTE - Number(hours) * HOUR).toJSON() : null;
  return { ...filter, since: since ?? undefined };
}

/**
 * Asks about the reports that pass the filters, once the revision is known and whenever it changes.
 * With `every`, it polls at that interval instead.
 */
export function useFiltered<Path extends 'reports' | 'reports/counts' | 'reports/map', Given = object>(
  path: Path | undefined,
  revision: number | undefined,
  ...[fields, every]: Arguments<GatewayApi['GET'][Path], Given, [every?: number]>
): Query<Result<'GET', Path>> {
  const asked = { ...useFilter(), ...fields };
  const key = queryOf({ ...asked, since: useLocation().query.hours });
  const freshness = every ? { key, every } : { key, revision };
  return useUncheckedQuery(revision === undefined ? undefined : path, asked, freshness);
}

const WAIT = 25_000;
/** However fast reports come, the views ask no more often than this. */
const LEAST_GAP = 500;

/** It outlasts the page, which may be opened again in an outage. */
const lastChange = signal<number>();

/** Changes whenever any report does. Read reports only once it is known, so that no change is missed. */
export function useRevision(): number | undefined {
  useLongPoll(async (signal) => {
    const { change } = await api.get('reports', { order: 'newest', limit: 1 }, { signal });
    lastChange.value = change;
    const news = api.get('reports/changes', { after: change, limit: 1, wait: WAIT }, { signal });
    await Promise.all([news, pause(LEAST_GAP, signal)]);
  }, 'reports');
  return lastChange.value;
}
