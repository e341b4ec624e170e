import { signal } from '@preact/signals';
import { useLayoutEffect } from 'preact/hooks';

export const RETRY_GAP = 2000;

export const isShown = signal(!document.hidden);
document.addEventListener('visibilitychange', () => {
  isShown.value = !document.hidden;
});

/** Resolves early if the signal aborts. The time may be infinite. */
export function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const finish = (): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', finish);
      resolve();
    };
    const timer = Number.isFinite(milliseconds) ? setTimeout(finish, milliseconds) : undefined;
    if (signal.aborted) finish();
    else signal.addEventListener('abort', finish);
  });
}

/**
 * Runs a long poll again and again, with a gap after a failure. It stops while its tab is hidden, since all of a
 * browser's tabs share six connections to the gateway.
 */
export function useLongPoll(poll: (signal: AbortSignal) => Promise<void>, key: string): void {
  const isActive = isShown.value;
  useLayoutEffect(() => {
    const ended = new AbortController();
    const { signal } = ended;
    void (async () => {
      while (isActive && !signal.aborted) await poll(signal).catch(() => pause(RETRY_GAP, signal));
    })();
    return () => ended.abort();
  }, [key, isActive]);
}
