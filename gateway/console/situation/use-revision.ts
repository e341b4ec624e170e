import { signal } from '@preact/signals';
import { api } from '../data/api.ts';
import { pause, useLongPoll } from '../data/polling.ts';

const WAIT = 25_000;
/** However fast reports come, the views ask no more often than this. */
const LEAST_GAP = 500;

/** It outlasts the page, which may be opened again in an outage. */
const revision = signal<number>();

/** Changes whenever any report does. Read reports only once it is known, so that no change is missed. */
export function useRevision(): number | undefined {
  useLongPoll(async (signal) => {
    const { change } = await api.get('reports', { order: 'newest', limit: 1 }, { signal });
    revision.value = change;
    const news = api.get('reports/changes', { after: change, limit: 1, wait: WAIT }, { signal });
    await Promise.all([news, pause(LEAST_GAP, signal)]);
  }, 'reports');
  return revision.value;
}
