import { signal } from '@preact/signals';
import { type Fields, queryOf } from '../../client/url.ts';
import { tabSignal } from './tab-storage.ts';

/** Where in the console the user is. It is all in the address, as `#/PAGE/ITEM?QUERY`, so a reload keeps it. */
export interface PageLocation {
  readonly page: string;
  /** A name, a number or an agent's address. */
  readonly item: string | undefined;
  readonly query: Readonly<Record<string, string>>;
}

/** An emptied control means no filter. */
const withoutBlanks = <T>(query: Readonly<Record<string, T>>): Record<string, T> =>
  Object.fromEntries(Object.entries(query).filter(([, value]) => value !== ''));

function readLocation(): PageLocation {
  const [, page = 'reports', item, query] = /^#\/(\w+)(?:\/([\w@-]+))?(?:\?(.*))?$/.exec(location.hash) ?? [];
  return { page, item, query: withoutBlanks(Object.fromEntries(new URLSearchParams(query))) };
}

const current = signal(readLocation());
addEventListener('hashchange', () => {
  current.value = readLocation();
});

const filtersOf = (page: string) => tabSignal<PageLocation['query']>(`filters/${page}`, {});

current.subscribe(({ page, item, query: { after: _, ...filters } }) => {
  if (item === undefined) filtersOf(page).value = filters;
});

export const useLocation = (): PageLocation => current.value;

export function linkTo(page: string, item?: string | number, query: Fields = {}): string {
  return [`#/${page}${item === undefined ? '' : `/${item}`}`, queryOf(withoutBlanks(query))].filter(Boolean).join('?');
}

/** Leads to a page's list, or to an item beside it, with the search, filters and order that the list last had. */
export const linkToList = (page: string, item?: number): string => linkTo(page, item, filtersOf(page).value);

/** Takes a search or a sign-in code out of the address. */
export function clearLocation(): void {
  history.replaceState(null, '', location.pathname);
  current.value = readLocation();
}

export function navigate(link: string): void {
  location.hash = link;
}

/** Changes the query without a step in the history for each key that is typed. */
export function updateQuery(changes: Fields): void {
  const { page, item, query } = current.value;
  history.replaceState(null, '', linkTo(page, item, { ...query, ...changes }));
  current.value = readLocation();
}
