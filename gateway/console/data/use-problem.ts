import { useState } from 'preact/hooks';
import { messageOf } from '../../../runtime/base/errors.ts';
import { NoAnswer } from './api.ts';

/** Why a read that is not a query failed. That the gateway cannot be reached is said once, for the whole page. */
export function useProblem(): [problem: string | undefined, setError: (error: unknown) => void] {
  const [problem, setProblem] = useState<string>();
  return [
    problem,
    (error) => setProblem(error === undefined || error instanceof NoAnswer ? undefined : messageOf(error)),
  ];
}
