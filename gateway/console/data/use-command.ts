import { type Signal, signal } from '@preact/signals';
import { useMemo } from 'preact/hooks';
import { messageOf } from '../../../runtime/base/errors.ts';
import { HOUR } from '../../../runtime/base/units.ts';
import type { Method } from '../../../runtime/node/api/route.ts';
import type { Arguments, GatewayApi, ResultFor } from '../../client/calls.ts';
import { newIdempotencyKey, OutcomeUnknown } from '../../client/client.ts';
import { type Fields, fillPath } from '../../client/url.ts';
import { api, NoAnswer, now, outagesEnded, session, UnknownSecret } from './api.ts';
import { tabSignal } from './tab-storage.ts';

/** Like `api.call`, but if its answer is lost, the gateway takes the same call from this command as a repeat. */
export type Send = <M extends 'POST' | 'DELETE', Path extends keyof GatewayApi[M] & string, Given = object>(
  method: M,
  path: Path,
  ...fields: Arguments<GatewayApi[M][Path], Given>
) => Promise<ResultFor<GatewayApi[M][Path], Given>>;

export type Work<Result = unknown> = (send: Send) => Promise<Result>;

/** A call that has had no answer yet. */
interface Attempt {
  readonly path: string;
  readonly request: string;
  readonly idempotencyKey: string;
  readonly time: number;
}

/** A little less than the day for which the gateway remembers a key. */
const KEY_LIFETIME = 23 * HOUR;

/** A change that the user asks for, and how it went. Whatever reads its getters is drawn again when they change. */
export class Command<Result = unknown> {
  readonly #isBusy = signal(false);
  readonly #failure = signal<{ readonly error: unknown; readonly outages: number }>();
  readonly #success = signal<{ readonly result: Result; readonly time: number }>();

  constructor(private readonly attempt: Signal<Attempt | null> = signal(null)) {}

  get isBusy(): boolean {
    return this.#isBusy.value;
  }

  /** The latest work's result, and when it came. */
  get success(): { readonly result: Result; readonly time: number } | undefined {
    return this.#success.value;
  }

  /** Why the latest work failed. A failure to reach the gateway is shown only until it is back. */
  get problem(): string | undefined {
    const failure = this.#failure.value;
    if (!failure || (failure.error instanceof NoAnswer && failure.outages < outagesEnded.value)) return undefined;
    return messageOf(failure.error);
  }

  /** The path of a call that was sent, and whose answer never came. */
  get inDoubt(): string | undefined {
    return this.isBusy ? undefined : this.attempt.value?.path;
  }

  /** Whether the gateway still remembers that call's idempotency key. */
  get isSafeToRepeat(): boolean {
    return now() - (this.attempt.value?.time ?? 0) < KEY_LIFETIME;
  }

  /** Does nothing while earlier work is under way, so a double click sends once. */
  async run(work: Work<Result>): Promise<void> {
    if (this.isBusy) return;
    this.#isBusy.value = true;
    this.#failure.value = this.#success.value = undefined;
    try {
      this.#success.value = {
        result: await work((method, path, ...[fields]) => this.#send(method, path, fields as Fields)),
        time: now(),
      };
    } catch (error) {
      if (!(error instanceof OutcomeUnknown)) this.#failure.value = { error, outages: outagesEnded.value };
    } finally {
      this.#isBusy.value = false;
    }
  }

  /** Gives up on the call that is in doubt, so that the same call counts as a new one. */
  dismiss(): void {
    this.attempt.value = null;
  }

  async #send<Answer>(method: Method, pattern: string, given: Fields = {}): Promise<Answer> {
    const [path, fields] = fillPath(pattern, given);
    const { attempt } = this;
    const earlier = attempt.value;
    // A repeat with another `wait` is still the same call.
    const request = JSON.stringify([method, path, { ...fields, wait: undefined }]);
    const current =
      earlier?.request === request ? earlier : { path, request, idempotencyKey: newIdempotencyKey(), time: now() };
    const settle = (left: Attempt | null): void => {
      if (attempt.value === current) attempt.value = left;
    };
    // Stored before it is sent, since a reload may cut the call off.
    attempt.value = current;
    try {
      const answer = await api.callUnchecked<Answer>(method, path, fields, { idempotencyKey: current.idempotencyKey });
      settle(null);
      return answer;
    } catch (error) {
      const neverArrived = error instanceof NoAnswer || error instanceof UnknownSecret;
      if (!(error instanceof OutcomeUnknown)) settle(neverArrived ? earlier : null);
      throw error;
    }
  }
}

const named = new Map<string, Command>();
session.subscribe(() => named.clear());

/** The command of that name. It outlasts its page, and a call that is in doubt outlasts a reload too. */
export function commandFor<Result>(id: string): Command<Result> {
  if (!named.has(id)) named.set(id, new Command(tabSignal<Attempt | null>(`attempt/${id}`, null)));
  return named.get(id) as Command<Result>;
}

/** A command that ends with its component. */
export const useCommand = (): Command => useMemo(() => new Command(), []);
