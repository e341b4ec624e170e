import { signal } from '@preact/signals';
import { type Fields, queryOf } from './api.ts';

/** Where in the console the user is. It is all in the address, as `#/PAGE/ITEM?QUERY`, so a reload keeps it. */
export interface Place {
  readonly page: string;
  /** A name, a number or an address. It is safe in an API path. */
  readonly item: string | undefined;
  readonly query: Readonly<Record<string, string>>;
}

function readPlace(): Place {
  const [, page = 'reports', item, query] = /^#\/(\w+)(?:\/([\w@-]+))?(?:\?(.*))?$/.exec(location.hash) ?? [];
  return { page, item, query: Object.fromEntries(new URLSearchParams(query)) };
}

const place = signal(readPlace());
addEventListener('hashchange', () => {
  place.value = readPlace();
});

export const usePlace = (): Place => place.value;

export function linkTo(page: string, item?: string | number, query: Fields = {}): string {
  return [`#/${page}${item === undefined ? '' : `/${item}`}`, queryOf(query)].filter(Boolean).join('?');
}

export function go(link: string): void {
  location.hash = link;
}

/** Changes the query without a step in the history for each key that is typed. */
export function refine(changes: Fields): void {
  const { page, item, query } = place.value;
  history.replaceState(null, '', linkTo(page, item, { ...query, ...changes }));
  place.value = readPlace();
}
