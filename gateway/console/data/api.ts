import { signal } from '@preact/signals';
import { MidgeError } from '../../../runtime/base/errors.ts';

export type Fields = Readonly<Record<string, unknown>>;
type Method = 'GET' | 'POST' | 'DELETE';

export interface CallOptions {
  readonly signal?: AbortSignal;
  /** How many milliseconds the gateway may hold the call. The default is its `wait`. */
  readonly holds?: number;
  /** What to show in place of the session's secret. */
  readonly secret?: string;
  /** The gateway carries out a call once, however often it comes with this key. */
  readonly idempotencyKey?: string;
}

/** The gateway itself did not answer. Nothing was changed, and the same call may well work later. */
export class NoAnswer extends MidgeError {
  constructor() {
    super('unreachable', 'the gateway cannot be reached. Check that it is running, and the network.');
  }
}

/** A change was sent and its answer never came. */
export class OutcomeUnknown extends MidgeError {
  constructor() {
    super('interrupted', 'no answer came, so it is not known whether this was done.');
  }
}

/** The gateway does not know the secret that was shown. */
export class UnknownSecret extends MidgeError {}

const STORAGE_KEY = 'midge-console-session';
const PATIENCE = 15_000;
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
/** By the gateway's clock: with no internet, this computer's may be far out. */
export const now = (): number => Date.now() + skew;

export const queryOf = (fields: Fields): string =>
  String(
    new URLSearchParams(
      Object.entries(fields).flatMap(([name, value]) =>
        value === undefined || value === '' ? [] : [[name, String(value)]],
      ),
    ),
  );

/** Bytes in the answer are still `{ "$bytes": ... }`. */
export async function call<Result>(
  method: Method,
  path: string,
  fields: Fields = {},
  options: CallOptions = {},
): Promise<Result> {
  // A browser does not tell a call that never left from one that was cut off, so in an outage a harmless one goes first.
  if (method !== 'GET' && !isReachable.value && !options.secret) await get('console/session');
  return (await request(method, path, fields, options, (response) => response.json())) as Result;
}

export const get = <Result>(path: string, query?: Fields, options?: CallOptions): Promise<Result> =>
  call('GET', path, query, options);

export const getBlob = (path: string, options: CallOptions): Promise<Blob> =>
  request('GET', path, {}, options, (response) => response.blob());

/** A plain link could carry the session only in its address. */
export async function saveFile(path: string, query: Fields): Promise<void> {
  const file = await request('GET', path, query, { holds: 600_000 }, async (response) => {
    const [, name = 'export'] = /filename="(.+)"/.exec(response.headers.get('content-disposition') ?? '') ?? [];
    return { download: name, href: URL.createObjectURL(await response.blob()) };
  });
  Object.assign(document.createElement('a'), file).click();
  setTimeout(() => URL.revokeObjectURL(file.href), 60_000);
}

async function request<Body>(
  method: Method,
  path: string,
  fields: Fields,
  { signal, holds = Number(fields.wait ?? 0), secret = session.value ?? '', idempotencyKey }: CallOptions,
  read: (response: Response) => Promise<Body>,
): Promise<Body> {
  signal?.throwIfAborted();
  const body = method === 'POST' ? JSON.stringify(fields) : undefined;
  const headers = {
    authorization: `Bearer ${secret}`,
    ...(body && { 'content-type': 'application/json' }),
    ...(idempotencyKey && { 'idempotency-key': idempotencyKey }),
  };
  const address = body ? `v1/${path}` : `v1/${path}?${queryOf(fields)}`;
  const hangUp = new AbortController();
  const abort = (): void => hangUp.abort();
  const timer = setTimeout(abort, holds + PATIENCE);
  signal?.addEventListener('abort', abort);
  try {
    const response = await fetch(address, { method, headers, body, signal: hangUp.signal, cache: 'no-store' });
    noteTime(response);
    // A proxy or another gateway has answered for a gateway that is not there.
    if (response.status === 502 || response.status === 503) throw new Error(response.statusText);
    const answer = await (response.ok ? read(response) : response.json());
    if (!isReachable.value) outagesEnded.value++;
    isReachable.value = true;
    if (response.ok) return answer;
    if (response.status !== 401) throw new MidgeError(answer.code, String(answer.message));
    if (secret === session.value) session.value = null;
    throw new UnknownSecret('denied', 'the session has ended. Sign in again.');
  } catch (error) {
    if (error instanceof MidgeError || signal?.aborted) throw error;
    isReachable.value = false;
    throw method === 'GET' ? new NoAnswer() : new OutcomeUnknown();
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }
}

function noteTime({ headers }: Response): void {
  const difference = Date.parse(headers.get('date') ?? '') - Date.now();
  skew = Math.abs(difference) >= LEAST_SKEW ? difference : 0;
}
