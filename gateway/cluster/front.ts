import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from 'node:http';
import { pipeline } from 'node:stream';
import { listen } from '../../runtime/nodejs/listen.ts';
import { HEALTH_PATH } from '../health.ts';

/** On a call that has been passed on once, so that two gateways can never pass it back and forth. */
const PASSED_ON = 'x-midge-passed-on';

/** Where the lead's API is, if there is a lead. */
export type Lead = { readonly url: string; readonly isHere: boolean } | undefined;

export interface FrontEvents {
  lead(): Lead;
  /** Whether this gateway can store what its devices send. */
  isStoring(): boolean;
}

/** One gateway's API port. Each call is passed on to the lead, which may be in this process. */
export class Front {
  readonly server: Server = createServer((call, response) => this.#answer(call, response));

  constructor(private readonly events: FrontEvents) {}

  listen(host: string, port: number): Promise<number> {
    return listen(this.server, host, port, '--port');
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  #answer(call: IncomingMessage, response: ServerResponse): void {
    const lead = this.events.lead();
    if (call.url === HEALTH_PATH && !this.events.isStoring()) reply(response, 503, { status: 'storage-failing' });
    else if (lead && (lead.isHere || !call.headers[PASSED_ON])) passOn(call, response, lead.url);
    else unavailable(response);
  }
}

function passOn(call: IncomingMessage, response: ServerResponse, url: string): void {
  const headers = { ...call.headers, [PASSED_ON]: '1' };
  // A connection for each call, since one that is kept may be closed just as a command goes into it.
  const onward = request(url, { path: call.url, method: call.method, headers, agent: false }, (answer) => {
    response.writeHead(answer.statusCode as number, answer.headers).flushHeaders();
    pipeline(answer, response, () => undefined);
  });
  onward.on('error', () => (response.headersSent ? response.destroy() : unavailable(response)));
  response.once('close', () => onward.destroy());
  call.pipe(onward);
}

function unavailable(response: ServerResponse): void {
  const message =
    'the lead gateway is being replaced. Try again in a few seconds; if this lasts, check that each gateway can be reached at its --advertise address.';
  reply(response, 503, { code: 'unreachable', message });
}

function reply(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}
