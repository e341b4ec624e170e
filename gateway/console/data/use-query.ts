import { computed, signal } from '@preact/signals';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { MidgeError, messageOf } from '../../../runtime/base/errors.ts';
import { keepLatest } from '../../../runtime/base/keep-latest.ts';
import { type Fields, get, isReachable, NoAnswer, now, queryOf, session } from './api.ts';
import { pause, RETRY_GAP } from './repeating.ts';

export interface Query<Result> {
  /** The latest answer for this path. It stays while another is awaited, and through a failure that may pass. */
  readonly data?: Result;
  /** When `data` came. */
  readonly time?: number;
  /** Why the latest call failed. That the gateway cannot be reached is said once, for the whole page. */
  readonly problem?: string;
  /** `data` answers the query before this one, as when a filter has just been changed. */
  readonly isForEarlierQuery?: boolean;
  refresh(): void;
}

export interface Freshness {
  /** Milliseconds between an answer and the next call. */
  readonly every?: number;
  /** It is asked again when this changes. */
  readonly revision?: unknown;
  /** Stands for a query that drifts, such as one with a `since`: answers with one key are for the same question. */
  readonly key?: string;
}

type Answer<Result> = Pick<Query<Result>, 'data' | 'time' | 'problem'> & {
  readonly path?: string;
  readonly address?: string;
};

/** Asking again would get the same refusal. */
const LASTING = ['bad-input', 'denied', 'not-found'];
const REMEMBERED_ANSWERS = 100;

/** By path and query, for a page that is opened during an outage. */
const remembered = new Map<string, Answer<unknown>>();
session.subscribe(() => remembered.clear());

const shownInOutage = signal<readonly Answer<unknown>[]>([]);
/** During an outage, when the oldest came of the answers on the page that are kept fresh. */
export const oldestShown = computed(
  () => shownInOutage.value.flatMap(({ time }) => time ?? []).sort((a, b) => a - b)[0],
);

/** Reads from the API, one call at a time. Without a path, it reads nothing. */
export function useQuery<Result>(
  path: string | undefined,
  query: Fields = {},
  { every = Number.POSITIVE_INFINITY, revision, key = queryOf(query) }: Freshness = {},
): Query<Result> {
  const [latest, setLatest] = useState<Answer<Result>>({});
  const stale = useRef(new AbortController());
  const refresh = (): void => stale.current.abort();
  const address = `${path}?${key}`;

  /** @returns how long to wait before the next call */
  async function read(path: string, signal: AbortSignal): Promise<number> {
    try {
      const answer = { path, address, data: await get<Result>(path, query, { signal }), time: now() };
      signal.throwIfAborted();
      remembered.delete(address);
      keepLatest(remembered.set(address, answer), REMEMBERED_ANSWERS);
      setLatest(answer);
      return every;
    } catch (error) {
      if (signal.aborted || error instanceof NoAnswer) return RETRY_GAP;
      const isLasting = error instanceof MidgeError && LASTING.includes(error.code);
      if (isLasting) remembered.delete(address);
      setLatest((last) => ({ ...(last.path === path && !isLasting && last), path, problem: messageOf(error) }));
      return isLasting ? every : RETRY_GAP;
    }
  }

  useLayoutEffect(refresh, [revision]);
  useLayoutEffect(() => {
    if (path === undefined) return;
    const ended = new AbortController();
    const { signal } = ended;
    void (async () => {
      while (!signal.aborted) {
        stale.current = new AbortController();
        const isStale = stale.current.signal;
        await pause(await read(path, signal), isStale);
      }
    })();
    return () => {
      ended.abort();
      refresh();
    };
  }, [address, queryOf(query), every]);

  const isCutOff = !isReachable.value;
  const recalled = isCutOff ? (remembered.get(address) as Answer<Result> | undefined) : undefined;
  // It is adopted, so that it stays from the end of the outage until the next answer.
  useLayoutEffect(() => recalled && setLatest(recalled), [recalled]);
  const answer = recalled ?? (latest.path === path ? latest : undefined);

  useLayoutEffect(() => {
    if (!isCutOff || !answer || every === Number.POSITIVE_INFINITY) return;
    shownInOutage.value = [...shownInOutage.value, answer];
    return () => {
      shownInOutage.value = shownInOutage.value.filter((other) => other !== answer);
    };
  }, [isCutOff, answer]);

  const isForEarlierQuery = answer?.data !== undefined && answer.address !== address;
  // With no new answer on its way, the old one would pass for it.
  if (isForEarlierQuery && (isCutOff || answer.problem)) return { problem: answer.problem, refresh };
  return { ...answer, isForEarlierQuery, refresh };
}
