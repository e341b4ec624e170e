import { signal } from '@preact/signals';
import { MidgeError } from '../../../runtime/base/errors.ts';
import type { GatewayApi } from '../../client/calls.ts';
import { type CallOptions, Client, ForeignReply, OutcomeUnknown, Refusal, type Request } from '../../client/client.ts';

interface Options extends CallOptions {
  readonly signal?: AbortSignal;
  /** How many milliseconds the gateway may hold the call. The default is its `wait`. */
  readonly holds?: number;
  /** A credential to send in place of the session's secret. */
  readonly secret?: string;
}

/** The gateway itself did not answer. Nothing was changed, and the same call may well work later. */
export class NoAnswer extends MidgeError {
  constructor() {
    super('unreachable', 'the gateway cannot be reached. Check that it is running, and the network.');
  }
}

/** The gateway does not know the secret that was sent. */
export class UnknownSecret extends MidgeError {}

const STORAGE_KEY = 'midge-console-session';
/** How long an answer may take, beyond the time for which the gateway may hold the call. */
const TIMEOUT = 15_000;
/** A smaller difference between the clocks is lost in the rounding of the Date header. */
const LEAST_SKEW = 5000;

export const session = signal(localStorage.getItem(STORAGE_KEY));
session.subscribe((secret) =>
  secret ? localStorage.setItem(STORAGE_KEY, secret) : localStorage.removeItem(STORAGE_KEY),
);
addEventListener('storage', ({ key, newValue }) => {
  if (key === STORAGE_KEY) session.value = newValue;
});

export const isReachable = signal(true);
export const outagesEnded = signal(0);

let skew = 0;
/** The time by the gateway's clock. With no internet, this computer's may be far out. */
export const now = (): number => Date.now() + skew;

/** The API client over `fetch`, with the session as its credential. It tracks whether the gateway can be reached. */
class BrowserClient extends Client<GatewayApi, Response, Options> {
  protected async exchange<Result>(
    request: Request,
    read: (response: Response) => Promise<Result>,
    options: Options = {},
  ): Promise<Result> {
    const { method, url, body } = request;
    // A browser cannot tell a call that never left from one that was cut off, so in an outage a harmless one goes first.
    if (method !== 'GET' && !isReachable.value && !options.secret) await this.get('console/session');
    const { signal, holds = request.wait, secret = session.value ?? '' } = options;
    signal?.throwIfAborted();
    const headers = { ...request.headers, authorization: `Bearer ${secret}` };
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    const timer = setTimeout(abort, holds + TIMEOUT);
    signal?.addEventListener('abort', abort);
    try {
      const response = await fetch(url, { method, headers, body, signal: controller.signal, cache: 'no-store' });
      noteTime(response);
      // A proxy or another gateway has answered for a gateway that is not there.
      if (response.status === 502 || response.status === 503) throw new ForeignReply(response.status);
      const result = await read(response);
      noteReachable();
      return result;
    } catch (error) {
      if (error instanceof Refusal) {
        noteReachable();
        if (error.status !== 401) throw error;
        if (secret === session.value) session.value = null;
        throw new UnknownSecret('denied', 'the session has ended. Sign in again.');
      }
      if (signal?.aborted) throw error;
      isReachable.value = false;
      throw method === 'GET'
        ? new NoAnswer()
        : new OutcomeUnknown('no answer came, so it is not known whether this was done.');
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    }
  }
}

export const api = new BrowserClient();

export const SLOW_EXPORT: Options = { holds: 600_000 };

/** For `api.download`. A plain link would have to carry the session's secret in its address. */
export async function saveFile(response: Response, name: string): Promise<void> {
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement('a'), { download: name, href }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function noteReachable(): void {
  if (!isReachable.value) outagesEnded.value++;
  isReachable.value = true;
}

function noteTime({ headers }: Response): void {
  const difference = Date.parse(headers.get('date') ?? '') - Date.now();
  skew = Math.abs(difference) >= LEAST_SKEW ? difference : 0;
}
