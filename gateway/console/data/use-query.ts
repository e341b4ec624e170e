import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../runtime/errors.ts';
import { type Fields, get, NoAnswer, queryOf } from './api.ts';
import { pause, RETRY_GAP } from './repeating.ts';

export interface Query<Result> {
  /** The latest answer for this path, which stays while another is awaited. */
  readonly data?: Result;
  /** Why the gateway refused. That it cannot be reached is said once, for the whole page. */
  readonly problem?: string;
  refresh(): void;
}

export interface Freshness {
  /** Milliseconds between an answer and the next call. */
  readonly every?: number;
  /** It is asked again when this changes. */
  readonly revision?: unknown;
}

/** Reads from the API, one call at a time. Without a path, it reads nothing. */
export function useQuery<Result>(
  path: string | undefined,
  query: Fields = {},
  { every = Number.POSITIVE_INFINITY, revision }: Freshness = {},
): Query<Result> {
  const [answer, setAnswer] = useState<{ path?: string; data?: Result; problem?: string }>({});
  const stale = useRef(new AbortController());
  const refresh = (): void => stale.current.abort();

  useLayoutEffect(refresh, [revision]);
  useLayoutEffect(() => {
    if (path === undefined) return;
    const ended = new AbortController();
    const { signal } = ended;
    void (async () => {
      while (!signal.aborted) {
        stale.current = new AbortController();
        const isStale = stale.current.signal;
        const outcome = await get<Result>(path, query, { signal }).then(
          (data) => ({ data }),
          (error) => (error instanceof NoAnswer ? undefined : { problem: messageOf(error) }),
        );
        if (outcome && !signal.aborted) setAnswer({ path, ...outcome });
        await pause(outcome ? every : RETRY_GAP, isStale);
      }
    })();
    return () => {
      ended.abort();
      refresh();
    };
  }, [path, queryOf(query), every]);

  return { ...(answer.path === path && answer), refresh };
}
