import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import { pipeline } from 'node:stream';
import { listen } from '../../runtime/nodejs/listen.ts';
import { HEALTH_PATH } from '../health.ts';

/** On a call that has been passed on once, so that two standbys can never pass it back and forth. */
const PASSED_ON = 'x-midge-passed-on';

export interface Standby {
  readonly port: number;
  /** The gateway that serves the fleet, if one does. */
  active: string | undefined;
  close(): void;
}

/** Answers for a gateway that is not serving the fleet, by passing each call on to the one that is. */
export async function startStandby(host: string, port: number): Promise<Standby> {
  const server = createServer((call, response) => {
    if (call.url === HEALTH_PATH) answer(response, standby.active ? 200 : 503, { status: 'standby' });
    else if (standby.active && !call.headers[PASSED_ON]) passOn(call, response, standby.active);
    else unavailable(response);
  });
  const standby: Standby = {
    port: await listen(server, host, port, '--port'),
    active: undefined,
    close: () => server.close().closeAllConnections(),
  };
  return standby;
}

function passOn(call: IncomingMessage, response: ServerResponse, active: string): void {
  const headers = { ...call.headers, [PASSED_ON]: '1' };
  const onward = request(active, { path: call.url, method: call.method, headers, agent: false }, (reply) => {
    pipeline(reply, response.writeHead(reply.statusCode as number, reply.headers), () => undefined);
  });
  onward.on('error', () => (response.headersSent ? response.destroy() : unavailable(response)));
  response.once('close', () => onward.destroy());
  call.pipe(onward);
}

function unavailable(response: ServerResponse): void {
  answer(response, 503, {
    code: 'unreachable',
    message: 'another gateway is taking the fleet over. Try again in a few seconds.',
  });
}

function answer(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}
