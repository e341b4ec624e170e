import { type Signal, useSignal } from '@preact/signals';
import { useLayoutEffect } from 'preact/hooks';
import { messageOf } from '../../../runtime/errors.ts';
import { isReachable, NoAnswer } from './api.ts';

/**
 * Holds an error, and gives its text. One that says that the gateway cannot be reached goes when the outage ends.
 * @param shared where to hold it, if it must outlast the component
 */
export function useProblem(
  shared?: Signal<unknown>,
): [problem: string | undefined, setError: (error: unknown) => void] {
  const own = useSignal<unknown>(undefined);
  const held = shared ?? own;
  const setError = (error: unknown): void => {
    held.value = error;
  };
  const isOver = held.value instanceof NoAnswer && isReachable.value;
  useLayoutEffect(() => void (isOver && setError(undefined)), [isOver]);
  return [held.value === undefined || isOver ? undefined : messageOf(held.value), setError];
}
