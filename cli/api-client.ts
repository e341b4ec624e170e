import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { type ErrorCode, MidgeError } from '../runtime/base/errors.ts';
import { stringifyJson } from '../runtime/encoding/json.ts';
import { findApi } from '../runtime/platform/node/api-file.ts';
import { systemReason } from '../runtime/platform/node/files.ts';
import { parseUrl } from '../runtime/platform/node/link-address.ts';
import { NOTICE_TIME, retryUntil, START_TIME } from './api/retry.ts';
import { remark } from './terminal.ts';

type Method = 'GET' | 'POST' | 'DELETE';

/** With these a proxy says that it got no answer, perhaps after it had passed the call on. */
const PROXY_FAILURES = [502, 504];

export interface ApiOptions {
  readonly data: string;
  readonly gateway?: string;
  readonly token?: string;
  readonly json?: true;
  /** The gateway carries out a call once, however often it comes with this key. */
  readonly idempotencyKey?: string;
}

/** Calls a node's HTTP API. Replies are plain JSON, in which bytes are still `{ "$bytes": ... }`. */
export class ApiClient {
  constructor(private readonly options: ApiOptions) {}

  get address(): string {
    return locate(this.options).address;
  }

  get<Result>(path: string, query: Record<string, unknown> = {}): Promise<Result> {
    return this.call('GET', path, query);
  }

  async call<Result>(method: Method, path: string, fields: Record<string, unknown> = {}): Promise<Result> {
    return this.#read(method, await this.#request(method, path, fields));
  }

  /** Copies a file that the API streams, without holding it. */
  async download(path: string, query: Record<string, unknown>, output: Writable): Promise<void> {
    const response = await this.#request('GET', path, query);
    if (!response.headers['content-disposition']) return this.#read('GET', response);
    await pipeline(response, output, { end: false }).catch((error) => {
      throw new MidgeError('interrupted', `the file is incomplete: ${systemReason(error)}. Try again.`);
    });
  }

  #request(method: Method, path: string, fields: Record<string, unknown>): Promise<IncomingMessage> {
    const send = (): Promise<IncomingMessage> => this.#send(method, path, fields);
    if (this.options.gateway !== undefined) return send();
    return retryUntil(NOTICE_TIME, send, isNotListening).catch((error) => {
      if (!isNotListening(error) || performance.now() >= START_TIME) throw error;
      if (process.stderr.isTTY) remark(`Nothing is running in ${this.options.data}. Waiting, in case it is starting.`);
      return retryUntil(START_TIME, send, isNotListening);
    });
  }

  /** Not with `fetch`, which takes longer to load than the rest of the command. */
  async #send(method: Method, path: string, fields: Record<string, unknown>): Promise<IncomingMessage> {
    const { address, token } = locate(this.options);
    const url = new URL(`${address}/v1/${path}`);
    const given = Object.entries(fields).filter(([, value]) => value !== undefined);
    if (method !== 'POST') for (const [name, value] of given) url.searchParams.set(name, String(value));
    const body = method === 'POST' ? stringifyJson(fields) : undefined;
    const { idempotencyKey } = this.options;
    const headers = {
      authorization: `Bearer ${token}`,
      ...(body && { 'content-type': 'application/json' }),
      ...(idempotencyKey && { 'idempotency-key': idempotencyKey }),
    };
    const { request } = await import(url.protocol === 'https:' ? 'node:https' : 'node:http');
    const [response] = await this.#reaching(method, once(request(url, { method, headers }).end(body), 'response'));
    return response;
  }

  async #read<Result>(method: Method, response: IncomingMessage): Promise<Result> {
    const answer = await this.#reaching(method, text(response));
    if (!response.headers['content-type']?.includes('json')) {
      if (method !== 'GET' && PROXY_FAILURES.includes(response.statusCode as number))
        throw outcomeUnknown(`a proxy at ${this.address} answered ${response.statusCode}`);
      throw new MidgeError(
        'unreachable',
        `${this.address} answered ${response.statusCode}, and not as Midge does. Check the address.`,
      );
    }
    if (response.statusCode === 200) return JSON.parse(answer);
    const { code, message } = JSON.parse(answer) as { code: ErrorCode; message: string };
    // A server that is closing says so without a code.
    throw new MidgeError(response.statusCode === 503 ? 'unreachable' : code, message);
  }

  #reaching<T>(method: Method, work: Promise<T>): Promise<T> {
    return work.catch((cause) => {
      if (method !== 'GET' && isCutOff(cause))
        throw outcomeUnknown(`the connection to ${this.address} broke before it answered`, cause);
      throw new MidgeError('unreachable', `cannot reach ${this.address}: ${systemReason(cause)}. Is it running?`, {
        cause,
      });
    });
  }
}

/** The address has no final slash. A node that restarts may have another, so it is looked up for each call. */
function locate({ data, gateway, token: given }: ApiOptions): { readonly address: string; readonly token: string } {
  // The token in a folder is only ever sent to the address beside it.
  const found = gateway === undefined ? findApi(data) : { url: gateway, token: given };
  const { origin, pathname } = parseUrl(found.url, ['http', 'https'], 'http://127.0.0.1:7400');
  const token = (given ?? found.token ?? '').trim();
  if (/^[\x21-\x7e]+$/.test(token)) return { address: origin + pathname.replace(/\/$/, ''), token };
  throw new MidgeError(
    'denied',
    "give the API token in MIDGE_TOKEN or with --token. It is in the file api-token in the gateway's data folder.",
  );
}

const outcomeUnknown = (why: string, cause?: unknown): MidgeError =>
  new MidgeError('interrupted', `${why}, so it is not known whether this was done. Check before you repeat it.`, {
    cause,
  });

/** The connection had been made, so the call may have arrived. */
const isCutOff = ({ code, syscall }: NodeJS.ErrnoException): boolean => code === 'ECONNRESET' || syscall === 'read';

/** Either way nothing was sent, so it is safe to send again. */
const isNotListening = (error: unknown): boolean =>
  error instanceof MidgeError &&
  (error.code === 'not-found' || (error.cause as NodeJS.ErrnoException | undefined)?.code === 'ECONNREFUSED');
