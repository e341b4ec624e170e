import { useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../runtime/errors.ts';

export interface Command {
  readonly isBusy: boolean;
  readonly problem: string | undefined;
  /** Does nothing while earlier work is under way, so a double click sends once. */
  run(work: () => Promise<unknown>): void;
}

export function useCommand(): Command {
  const isBusy = useRef(false);
  const [{ problem }, setOutcome] = useState<{ problem?: string }>({});
  const run = async (work: () => Promise<unknown>): Promise<void> => {
    if (isBusy.current) return;
    isBusy.current = true;
    setOutcome({});
    try {
      await work();
      setOutcome({});
    } catch (error) {
      setOutcome({ problem: messageOf(error) });
    } finally {
      isBusy.current = false;
    }
  };
  return { isBusy: isBusy.current, problem, run };
}
