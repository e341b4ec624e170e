import { type Signal, useSignal } from '@preact/signals';
import { toHex } from '../../../runtime/encoding/bytes.ts';
import { type CallOptions, call, type Fields, NoAnswer, OutcomeUnknown } from './api.ts';
import { kept } from './kept.ts';
import { useProblem } from './use-problem.ts';

/** Like `call`, but if its answer is lost, the gateway takes the same call from this command as a repeat. */
export type Send = <Result>(
  method: 'POST' | 'DELETE',
  path: string,
  fields?: Fields,
  options?: CallOptions,
) => Promise<Result>;

export type Work = (send: Send) => Promise<unknown>;

export interface Command {
  readonly isBusy: boolean;
  readonly problem: string | undefined;
  /** Whether a call was sent and its answer never came. */
  readonly isInDoubt: boolean;
  /** Does nothing while earlier work is under way, so a double click sends once. */
  run(work: Work): void;
  /** Gives up on the call that is in doubt, so that the same call counts as a new one. */
  dismiss(): void;
}

/** A call that has had no answer yet. */
interface Attempt {
  readonly request: string;
  readonly idempotencyKey: string;
}

/** @param id keeps a call that is under way, or in doubt, across navigation and reload. Give that of the draft. */
export function useCommand(id?: string): Command {
  const own = useSignal<Attempt | null>(null);
  const attempt = id === undefined ? own : kept<Attempt | null>(`attempt/${id}`, null);
  const busy = useSignal(false);
  const [problem, setError] = useProblem();

  async function run(work: Work): Promise<void> {
    if (busy.value) return;
    busy.value = true;
    setError(undefined);
    try {
      await work(senderFor(attempt));
    } catch (error) {
      if (!(error instanceof OutcomeUnknown && attempt.value)) setError(error);
    } finally {
      busy.value = false;
    }
  }
  function dismiss(): void {
    attempt.value = null;
  }
  return { isBusy: busy.value, problem, isInDoubt: attempt.value !== null && !busy.value, run, dismiss };
}

function senderFor(attempt: Signal<Attempt | null>): Send {
  return async <Result>(...[method, path, fields, options]: Parameters<Send>): Promise<Result> => {
    const earlier = attempt.value;
    const request = JSON.stringify([method, path, fields]);
    const current = earlier?.request === request ? earlier : { request, idempotencyKey: newKey() };
    const settle = (left: Attempt | null): void => {
      if (attempt.value === current) attempt.value = left;
    };
    // Before it is sent, since a reload may cut it off.
    attempt.value = current;
    try {
      const result = await call<Result>(method, path, fields, { ...options, idempotencyKey: current.idempotencyKey });
      settle(null);
      return result;
    } catch (error) {
      if (!(error instanceof OutcomeUnknown)) settle(error instanceof NoAnswer ? earlier : null);
      throw error;
    }
  };
}

/** `crypto.randomUUID` is missing over plain HTTP. */
const newKey = (): string => toHex(crypto.getRandomValues(new Uint8Array(16)));
