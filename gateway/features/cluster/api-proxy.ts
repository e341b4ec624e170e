import {
  type ClientRequest,
  createServer,
  type IncomingMessage,
  request,
  type Server,
  type ServerResponse,
} from 'node:http';
import { pipeline } from 'node:stream';
import { listen } from '../../../runtime/platform/node/listen.ts';
import { HEALTH_PATH, type Health } from '../../core/routes/health.ts';

/** On a call that has been passed on once, so that two gateways can never pass it back and forth. */
const PASSED_ON = 'x-midge-passed-on';

const NO_LEAD =
  'the lead gateway is being replaced. Try again in a few seconds; if this lasts, check that each gateway can be reached at its --advertise address.';
const NO_DATABASE = 'this gateway cannot reach its database.';
const NO_ANSWER = 'the lead gateway went away before it answered. Check whether this took effect before you try again.';

/** Where the lead's API is. */
export interface Lead {
  readonly url: string;
  readonly isHere: boolean;
}

export interface ApiProxyEvents {
  lead(): Lead | undefined;
  /** This gateway's own, so that a load balancer keeps those that work. */
  health(): Health;
}

/** One gateway's API port. Each call is passed on to the lead, which may be in this process. */
export class ApiProxy {
  readonly server: Server = createServer((call, response) => this.#answer(call, response));
  /** The calls under way, each with the address that it went to. */
  readonly #onward = new Map<ClientRequest, string>();

  constructor(private readonly events: ApiProxyEvents) {}

  listen(host: string, port: number): Promise<number> {
    return listen(this.server, host, port, '--port');
  }

  /** Gives up the calls that wait on a former lead: one that is paused or cut off would never end them. */
  review(): void {
    const current = this.events.lead()?.url;
    for (const [onward, url] of this.#onward) if (url !== current) onward.destroy(new Error(NO_ANSWER));
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  #answer(call: IncomingMessage, response: ServerResponse): void {
    const lead = this.events.lead();
    if (call.url === HEALTH_PATH) {
      const status = this.events.health();
      reply(response, status === 'ok' ? 200 : 503, { status });
    } else if (lead && (lead.isHere || !call.headers[PASSED_ON])) this.#passOn(call, response, lead.url);
    else unavailable(response, this.events.health() === 'storage-failing' ? NO_DATABASE : NO_LEAD);
  }

  #passOn(call: IncomingMessage, response: ServerResponse, url: string): void {
    const headers = { ...call.headers, [PASSED_ON]: '1' };
    // A connection for each call, since one that is kept may be closed just as a command goes into it.
    const onward = request(url, { path: call.url, method: call.method, headers, agent: false }, (answer) => {
      response.writeHead(answer.statusCode as number, answer.headers).flushHeaders();
      pipeline(answer, response, () => undefined);
    });
    let mayHaveActed = false;
    onward.once('finish', () => {
      mayHaveActed = call.method !== 'GET';
    });
    onward.on('error', () =>
      response.headersSent ? response.destroy() : unavailable(response, mayHaveActed ? NO_ANSWER : NO_LEAD),
    );
    this.#onward.set(onward, url);
    response.once('close', () => this.#onward.delete(onward) && onward.destroy());
    call.pipe(onward);
  }
}

function unavailable(response: ServerResponse, message: string): void {
  reply(response, 503, { code: 'unreachable', message });
}

function reply(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}
