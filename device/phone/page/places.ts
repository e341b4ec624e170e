import { signal } from '@preact/signals';
import { dropComplaint } from './connection.ts';

/* Where the user is. It is kept in the history, so the back gesture works and a reload comes back to the same form. */

export type Tab = 'report' | 'outbox' | 'inbox' | 'phone';

export interface Place {
  readonly tab: Tab;
  /** A draft, or the submission that it has become. */
  readonly sheet?: number;
}

const remembered = (): Place => history.state ?? { tab: 'report' };

export const place = signal(remembered());

function arrive(): void {
  dropComplaint();
  place.value = remembered();
}
addEventListener('popstate', arrive);

export function showTab(tab: Tab): void {
  history.replaceState({ tab }, '');
  arrive();
}

export function showSheet(sheet: number): void {
  const { tab, sheet: former } = place.value;
  history[former === undefined ? 'pushState' : 'replaceState']({ tab, sheet }, '');
  arrive();
}

/** Resolves on arrival. A second step back meanwhile would leave the app. */
export function leaveSheet(): Promise<unknown> {
  history.back();
  return new Promise((arrived) => addEventListener('popstate', arrived, { once: true }));
}
