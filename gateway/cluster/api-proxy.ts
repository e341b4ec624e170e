import {
  type ClientRequest,
  createServer,
  type IncomingMessage,
  request,
  type Server,
  type ServerResponse,
} from 'node:http';
import { pipeline } from 'node:stream';
import { HEALTH_PATH, type Health } from '../core/gateway.ts';

/** Marks a forwarded request, so that two gateways can never pass it back and forth. */
const FORWARDED = 'x-midge-passed-on';

const NO_LEAD =
  'the lead gateway is being replaced. Try again in a few seconds; if this lasts, check that each gateway can be reached at its --advertise address.';
const NO_DATABASE = 'this gateway cannot reach its database.';
const NO_ANSWER = 'the lead gateway went away before it answered. Check whether this took effect before you try again.';

/** Where the lead's API is. */
export interface Lead {
  readonly url: string;
  readonly isHere: boolean;
}

export interface ClusterView {
  lead(): Lead | undefined;
  /** This gateway's own health, not the lead's, so that a load balancer keeps the gateways that work. */
  health(): Health;
}

/** One gateway's API port. It forwards each request to the lead, which may be in this process. */
export class ApiProxy {
  readonly server: Server = createServer((incoming, response) => this.#answer(incoming, response));
  /** The forwarded requests that are under way, with the address that each went to. */
  readonly #upstreams = new Map<ClientRequest, string>();

  constructor(private readonly cluster: ClusterView) {}

  /** Aborts requests to a former lead, which would never answer if it is paused or cut off. */
  review(): void {
    const current = this.cluster.lead()?.url;
    for (const [upstream, url] of this.#upstreams) if (url !== current) upstream.destroy(new Error(NO_ANSWER));
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  #answer(incoming: IncomingMessage, response: ServerResponse): void {
    const lead = this.cluster.lead();
    if (incoming.url === HEALTH_PATH) {
      const status = this.cluster.health();
      reply(response, status === 'ok' ? 200 : 503, { status });
    } else if (lead && (lead.isHere || !incoming.headers[FORWARDED])) this.#forward(incoming, response, lead.url);
    else unavailable(response, this.cluster.health() === 'storage-failing' ? NO_DATABASE : NO_LEAD);
  }

  #forward(incoming: IncomingMessage, response: ServerResponse, url: string): void {
    const headers = { ...incoming.headers, [FORWARDED]: '1' };
    // No keep-alive: an idle connection could be closed just as a command is written to it.
    const upstream = request(url, { path: incoming.url, method: incoming.method, headers, agent: false }, (answer) => {
      response.writeHead(answer.statusCode as number, answer.headers).flushHeaders();
      pipeline(answer, response, () => undefined);
    });
    let mayHaveActed = false;
    upstream.once('finish', () => {
      mayHaveActed = incoming.method !== 'GET';
    });
    upstream.on('error', () =>
      response.headersSent ? response.destroy() : unavailable(response, mayHaveActed ? NO_ANSWER : NO_LEAD),
    );
    this.#upstreams.set(upstream, url);
    response.once('close', () => this.#upstreams.delete(upstream) && upstream.destroy());
    incoming.pipe(upstream);
  }
}

function unavailable(response: ServerResponse, message: string): void {
  reply(response, 503, { code: 'unreachable', message });
}

function reply(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}
