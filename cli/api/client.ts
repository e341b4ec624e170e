import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import type { DeviceIo } from '../../device/io/io.ts';
import type { lineRoute } from '../../device/sim/simulator.ts';
import type { ApiOf } from '../../gateway/client/calls.ts';
import { Client, ForeignReply, OutcomeUnknown, type Reply, type Request } from '../../gateway/client/client.ts';
import type { GatewayRoute } from '../../gateway/routes.ts';
import { MidgeError } from '../../runtime/base/errors.ts';
import { findApi } from '../../runtime/platform/node/api-file.ts';
import { systemReason } from '../../runtime/platform/node/files.ts';
import { parseUrl } from '../../runtime/platform/node/link-address.ts';
import { remark } from '../terminal/output.ts';
import { NOTICE_TIME, retryUntil, START_TIME } from './retry.ts';

/** A device's own API has a few routes that a gateway lacks. */
type NodeRoute = GatewayRoute | ReturnType<DeviceIo['routes']>[number] | ReturnType<typeof lineRoute>;

interface StreamedReply extends Reply {
  readonly body: IncomingMessage;
}

/** A proxy sends these when it got no answer, perhaps after passing the call on. */
const PROXY_FAILURES = [502, 504];

export interface ApiOptions {
  readonly data: string;
  readonly gateway?: string;
  readonly token?: string;
  readonly json?: true;
}

/** The API client over Node's HTTP, for a gateway at an address or for the node that runs in a data folder. */
export class ApiClient extends Client<ApiOf<NodeRoute>, StreamedReply> {
  constructor(private readonly options: ApiOptions) {
    super();
  }

  get address(): string {
    return locate(this.options).address;
  }

  protected async exchange<Result>(request: Request, read: (reply: StreamedReply) => Promise<Result>): Promise<Result> {
    const body = await this.#sendOnceListening(request);
    const headers = { get: (name: string) => body.headers[name]?.toString() };
    return this.#explaining(request, read({ status: body.statusCode ?? 0, headers, body, text: () => text(body) }));
  }

  /** A node on this computer may still be starting. */
  #sendOnceListening(request: Request): Promise<IncomingMessage> {
    const send = (): Promise<IncomingMessage> => this.#send(request);
    if (this.options.gateway !== undefined) return send();
    return retryUntil(NOTICE_TIME, send, isNotListening).catch((error) => {
      if (!isNotListening(error) || performance.now() >= START_TIME) throw error;
      if (process.stderr.isTTY) remark(`Nothing is running in ${this.options.data}. Waiting, in case it is starting.`);
      return retryUntil(START_TIME, send, isNotListening);
    });
  }

  /** Does not use `fetch`, which takes longer to load than the rest of the command. */
  async #send(request: Request): Promise<IncomingMessage> {
    const { address, token } = locate(this.options);
    const url = new URL(`${address}/${request.url}`);
    const http = await import(url.protocol === 'https:' ? 'node:https' : 'node:http');
    const headers = { ...request.headers, authorization: `Bearer ${token}` };
    const sent = http.request(url, { method: request.method, headers }).end(request.body);
    const [response] = await this.#explaining(request, once(sent, 'response'));
    return response;
  }

  /** Turns a failure of the connection, or a reply from something else, into advice. */
  #explaining<T>({ method }: Request, work: Promise<T>): Promise<T> {
    return work.catch((cause) => {
      if (cause instanceof MidgeError) throw cause;
      const { address } = this;
      if (cause instanceof ForeignReply) {
        throw method !== 'GET' && PROXY_FAILURES.includes(cause.status)
          ? outcomeUnknown(`a proxy at ${address} answered ${cause.status}`)
          : new MidgeError(
              'unreachable',
              `${address} answered ${cause.status}, and not as Midge does. Check the address.`,
            );
      }
      throw method !== 'GET' && isCutOff(cause)
        ? outcomeUnknown(`the connection to ${address} broke before it answered`, cause)
        : new MidgeError('unreachable', `cannot reach ${address}: ${systemReason(cause)}. Is it running?`, { cause });
    });
  }
}

/** For `download`: streams the file to `output`, without holding it in memory. */
export const writeTo =
  (output: Writable) =>
  ({ body }: StreamedReply): Promise<void> =>
    pipeline(body, output, { end: false }).catch((error) => {
      throw new MidgeError('interrupted', `the file is incomplete: ${systemReason(error)}. Try again.`);
    });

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
  new OutcomeUnknown(`${why}, so it is not known whether this was done. Check before you repeat it.`, { cause });

/** The connection had been made, so the call may have arrived. */
const isCutOff = ({ code, syscall }: NodeJS.ErrnoException): boolean => code === 'ECONNRESET' || syscall === 'read';

/** The folder names no running node, or its port is closed. Nothing was sent, so it is safe to send again. */
const isNotListening = (error: unknown): boolean =>
  error instanceof MidgeError &&
  (error.code === 'not-found' || (error.cause as NodeJS.ErrnoException | undefined)?.code === 'ECONNREFUSED');
