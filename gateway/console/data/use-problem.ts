import { useState } from 'preact/hooks';
import { messageOf } from '../../../runtime/base/errors.ts';
import { NoAnswer } from './api.ts';

/** Why a read that is not a query failed. An outage is left out: the page shows one banner for that. */
export function useProblem(): [problem: string | undefined, setError: (error: unknown) => void] {
  const [problem, setProblem] = useState<string>();
  return [
    problem,
    (error) => setProblem(error === undefined || error instanceof NoAnswer ? undefined : messageOf(error)),
  ];
}
