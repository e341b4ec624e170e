import { useState } from 'preact/hooks';
import { messageOf } from '../../../runtime/errors.ts';
import { isReachable, NoAnswer } from './api.ts';

/** Holds an error, and gives its text. One that says that the gateway cannot be reached goes when the outage ends. */
export function useProblem(): [problem: string | undefined, setError: (error: unknown) => void] {
  const [error, setError] = useState<unknown>();
  const isOver = error instanceof NoAnswer && isReachable.value;
  if (isOver) setError(undefined);
  return [error === undefined || isOver ? undefined : messageOf(error), setError];
}
