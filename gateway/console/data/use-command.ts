import { type Signal, signal } from '@preact/signals';
import { useMemo } from 'preact/hooks';
import { toHex } from '../../../runtime/encoding/bytes.ts';
import { HOUR } from '../../../runtime/units.ts';
import { type CallOptions, call, type Fields, NoAnswer, now, OutcomeUnknown, session, UnknownSecret } from './api.ts';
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
  /** Whether the gateway would still know that call for a repeat. */
  readonly isSafeToRepeat: boolean;
  /** Does nothing while earlier work is under way, so a double click sends once. */
  run(work: Work): void;
  /** Gives up on the call that is in doubt, so that the same call counts as a new one. */
  dismiss(): void;
}

/** A call that has had no answer yet. */
interface Attempt {
  readonly request: string;
  readonly idempotencyKey: string;
  readonly time: number;
}

interface State {
  readonly attempt: Signal<Attempt | null>;
  readonly busy: Signal<boolean>;
  readonly error: Signal<unknown>;
}

/** A little less than the day for which the gateway remembers a key. */
const KEY_LIFETIME = 23 * HOUR;

/** By id, so that whoever leaves a page during a call finds its outcome there. */
const states = new Map<string, State>();
session.subscribe(() => states.clear());

function stateFor(id: string | undefined): State {
  const fresh = { busy: signal(false), error: signal<unknown>(undefined) };
  if (id === undefined) return { ...fresh, attempt: signal(null) };
  if (!states.has(id)) states.set(id, { ...fresh, attempt: kept<Attempt | null>(`attempt/${id}`, null) });
  return states.get(id) as State;
}

/** @param id keeps a call that is under way, or in doubt, across navigation and reload. Give that of the draft. */
export function useCommand(id?: string): Command {
  const { attempt, busy, error } = useMemo(() => stateFor(id), [id]);
  const [problem, setError] = useProblem(error);

  async function run(work: Work): Promise<void> {
    if (busy.value) return;
    busy.value = true;
    setError(undefined);
    try {
      await work(senderFor(attempt));
    } catch (failure) {
      if (!(failure instanceof OutcomeUnknown && attempt.value)) setError(failure);
    } finally {
      busy.value = false;
    }
  }
  function dismiss(): void {
    attempt.value = null;
  }
  const isInDoubt = attempt.value !== null && !busy.value;
  const isSafeToRepeat = now() - (attempt.value?.time ?? 0) < KEY_LIFETIME;
  return { isBusy: busy.value, problem, isInDoubt, isSafeToRepeat, run, dismiss };
}

function senderFor(attempt: Signal<Attempt | null>): Send {
  return async <Result>(...[method, path, fields, options]: Parameters<Send>): Promise<Result> => {
    const earlier = attempt.value;
    // How long it waits is no part of what is asked.
    const request = JSON.stringify([method, path, { ...fields, wait: undefined }]);
    const current = earlier?.request === request ? earlier : { request, idempotencyKey: newKey(), time: now() };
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
      const wasNotHeard = error instanceof NoAnswer || error instanceof UnknownSecret;
      if (!(error instanceof OutcomeUnknown)) settle(wasNotHeard ? earlier : null);
      throw error;
    }
  };
}

/** `crypto.randomUUID` is missing over plain HTTP. */
const newKey = (): string => toHex(crypto.getRandomValues(new Uint8Array(16)));
