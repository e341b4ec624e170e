import { type ErrorCode, MidgeError } from '../../runtime/base/errors.ts';
import { stringifyJson } from '../../runtime/encoding/json.ts';
import type { Method } from '../../runtime/node/api/route.ts';
import type { Api, Arguments, ResultFor } from './calls.ts';
import { type Fields, fillPath, queryOf } from './url.ts';

export interface CallOptions {
  /** The gateway carries out a call once, however often it comes with this key. */
  readonly idempotencyKey?: string;
}

export interface Request {
  readonly method: Method;
  /** Relative to the gateway's address. */
  readonly url: string;
  /** All but the credentials. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string | undefined;
  /** For how many milliseconds the call asks the gateway to hold its answer back. */
  readonly wait: number;
}

/** The part of a `fetch` response that every transport has. */
export interface Reply {
  readonly status: number;
  readonly headers: { get(name: string): string | null | undefined };
  text(): Promise<string>;
}

/** Midge answered with an error. */
export class Refusal extends MidgeError {
  constructor(
    readonly status: number,
    code: ErrorCode,
    message: string,
  ) {
    // A server that is closing sends a 503 with no code.
    super(status === 503 ? 'unreachable' : code, message);
  }
}

/** Something other than Midge answered, such as a proxy. Each transport says what that means for the call. */
export class ForeignReply extends Error {
  constructor(readonly status: number) {
    super(`a reply with status ${status} is not JSON.`);
  }
}

/** A change was sent and its answer was lost. Only a repeat with the same idempotency key is safe. */
export class OutcomeUnknown extends MidgeError {
  constructor(message: string, options?: ErrorOptions) {
    super('interrupted', message, options);
  }
}

/** Does not use `crypto.randomUUID`, which a browser lacks over plain HTTP. */
export const newIdempotencyKey = (): string =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, '0')).join('');

/**
 * Calls the HTTP API by its routes' own paths, without `/v1/`: `get('nodes/:node/logs', { node, after })`.
 * The command and the console each add a transport with its credentials, as `exchange`.
 */
export abstract class Client<Calls extends Api, Response extends Reply, Options extends CallOptions = CallOptions> {
  get<Path extends keyof Calls['GET'] & string, Given = object>(
    path: Path,
    ...rest: Arguments<Calls['GET'][Path], Given, [options?: Options]>
  ): Promise<ResultFor<Calls['GET'][Path], Given>> {
    return this.call<'GET', Path, Given>('GET', path, ...rest);
  }

  call<M extends Method, Path extends keyof Calls[M] & string, Given = object>(
    method: M,
    path: Path,
    ...[fields, options]: Arguments<Calls[M][Path], Given, [options?: Options]>
  ): Promise<ResultFor<Calls[M][Path], Given>> {
    return this.callUnchecked(method, path, fields as Fields, options);
  }

  /** Only for a wrapper whose own signature takes its types from the routes. */
  callUnchecked<Result>(method: Method, path: string, fields?: Fields, options?: Options): Promise<Result> {
    return this.exchange(requestOf(method, path, fields, options), readJson<Result>, options);
  }

  /** @param save reads the file's bytes from the response, as they come */
  download<Path extends keyof Calls['download'] & string, Saved, Given = object>(
    path: Path,
    save: (response: Response, fileName: string) => Promise<Saved>,
    ...[fields, options]: Arguments<Calls['download'][Path], Given, [options?: Options]>
  ): Promise<Saved> {
    const read = async (response: Response): Promise<Saved> => {
      const [, fileName] = /filename="(.+)"/.exec(response.headers.get('content-disposition') ?? '') ?? [];
      return fileName === undefined ? readJson(response) : save(response, fileName);
    };
    return this.exchange(requestOf('GET', path, fields as Fields), read, options);
  }

  /** Sends a request and has `read` take its response. A failure to get one becomes a `MidgeError`. */
  protected abstract exchange<Result>(
    request: Request,
    read: (response: Response) => Promise<Result>,
    options?: Options,
  ): Promise<Result>;
}

function requestOf(method: Method, pattern: string, fields: Fields = {}, options?: CallOptions): Request {
  const [path, others] = fillPath(pattern, fields);
  const [query, body] = method === 'POST' ? ['', stringifyJson(others)] : [queryOf(others)];
  const headers = {
    ...(body && { 'content-type': 'application/json' }),
    ...(options?.idempotencyKey && { 'idempotency-key': options.idempotencyKey }),
  };
  return { method, url: `v1/${path}${query && `?${query}`}`, headers, body, wait: Number(fields.wait ?? 0) };
}

async function readJson<Result>(reply: Reply): Promise<Result> {
  const text = await reply.text();
  if (!reply.headers.get('content-type')?.includes('json')) throw new ForeignReply(reply.status);
  const answer = JSON.parse(text);
  if (reply.status < 300) return answer;
  throw new Refusal(reply.status, answer.code, String(answer.message));
}
