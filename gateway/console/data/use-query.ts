import { computed, signal } from '@preact/signals';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { MidgeError, messageOf } from '../../../runtime/base/errors.ts';
import { keepLatest } from '../../../runtime/base/keep-latest.ts';
import type { Arguments, GatewayApi, Result as ResultOf } from '../../client/calls.ts';
import { type Fields, fillPath, queryOf } from '../../client/url.ts';
import { api, isReachable, NoAnswer, now, session } from './api.ts';
import { pause, RETRY_GAP } from './polling.ts';

export interface Query<Result> {
  /** The latest answer for this path. It stays during the next call, and after a temporary failure. */
  readonly data?: Result;
  /** When `data` came. */
  readonly time?: number;
  /** Why the latest call failed. An outage is left out: the page shows one banner for that. */
  readonly problem?: string;
  /** `data` answers the query before this one, as when a filter has just been changed. */
  readonly isForEarlierQuery?: boolean;
  refresh(): void;
}

export interface Freshness {
  /** Milliseconds between an answer and the next call. */
  readonly every?: number;
  /** The call is repeated when this changes. */
  readonly revision?: unknown;
  /** Identifies a query whose fields drift, such as a moving `since`, so that its answers count as one query's. */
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
/** During an outage, the time of the oldest polled answer on the page. */
export const oldestShown = computed(
  () => shownInOutage.value.flatMap(({ time }) => time ?? []).sort((a, b) => a - b)[0],
);

/** Reads from the API, one call at a time. Without a path, it reads nothing. */
export function useQuery<Path extends keyof GatewayApi['GET'], Given = object>(
  path: Path | undefined,
  ...[fields, freshness]: Arguments<GatewayApi['GET'][Path], Given, [freshness?: Freshness]>
): Query<ResultOf<'GET', Path>> {
  return useUncheckedQuery(path, fields as Fields, freshness);
}

/** Only for a hook whose own signature takes its types from the routes. */
export function useUncheckedQuery<Result>(
  pattern: string | undefined,
  fields: Fields = {},
  freshness: Freshness = {},
): Query<Result> {
  const [path, query] = pattern === undefined ? [undefined, fields] : fillPath(pattern, fields);
  const { every = Number.POSITIVE_INFINITY, revision, key = queryOf(query) } = freshness;
  const [latest, setLatest] = useState<Answer<Result>>({});
  const stale = useRef(new AbortController());
  const refresh = (): void => stale.current.abort();
  const address = `${path}?${key}`;

  /** @returns how long to wait before the next call */
  async function read(path: string, signal: AbortSignal): Promise<number> {
    try {
      const answer = {
        path,
        address,
        data: await api.callUnchecked<Result>('GET', path, query, { signal }),
        time: now(),
      };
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

  const isOffline = !isReachable.value;
  const recalled = isOffline ? (remembered.get(address) as Answer<Result> | undefined) : undefined;
  // Keep the remembered answer on show from the end of the outage until the next answer.
  useLayoutEffect(() => recalled && setLatest(recalled), [recalled]);
  const answer = recalled ?? (latest.path === path ? latest : undefined);

  useLayoutEffect(() => {
    if (!isOffline || !answer || every === Number.POSITIVE_INFINITY) return;
    shownInOutage.value = [...shownInOutage.value, answer];
    return () => {
      shownInOutage.value = shownInOutage.value.filter((other) => other !== answer);
    };
  }, [isOffline, answer]);

  const isForEarlierQuery = answer?.data !== undefined && answer.address !== address;
  // No new answer is coming, so the earlier query's would be mistaken for this one's.
  if (isForEarlierQuery && (isOffline || answer.problem)) return { problem: answer.problem, refresh };
  return { ...answer, isForEarlierQuery, refresh };
}

/** Why a read that is not a query failed. An outage is left out: the page shows one banner for that. */
export function useProblem(): [problem: string | undefined, setError: (error: unknown) => void] {
  const [problem, setProblem] = useState<string>();
  return [
    problem,
    (error) => setProblem(error === undefined || error instanceof NoAnswer ? undefined : messageOf(error)),
  ];
}
