import { createServer, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { MidgeError, messageOf } from '../runtime/base/errors.ts';
import { formatSize, MiB } from '../runtime/base/units.ts';
import { parseJson, stringifyJson } from '../runtime/encoding/json.ts';
import { OWNER } from '../runtime/node/api/caller.ts';
import type { Idempotency } from '../runtime/node/api/idempotency.ts';
import { httpStatusOf, type Route } from '../runtime/node/api/route.ts';
import { loadApiToken, saveApiUrl } from '../runtime/platform/node/api-file.ts';
import { listen } from '../runtime/platform/node/listen.ts';
import { isSameSecret } from '../runtime/platform/node/secrets.ts';

const LOOPBACK = '127.0.0.1';
const MAX_BODY = 8 * MiB;

/**
 * Lets whoever owns a device's data folder talk to its agents with no link. It is plain `node:http`, because the
 * gateway's web framework would add a fifth to a device's memory.
 */
export async function serveLocalApi(
  folder: string,
  routes: readonly Route[],
  idempotency: Idempotency,
): Promise<{ close(): void }> {
  const token = loadApiToken(folder);
  const answer = async (request: IncomingMessage, signal: AbortSignal): Promise<unknown> => {
    if (!isSameSecret(request.headers.authorization ?? '', `Bearer ${token}`))
      throw new MidgeError('denied', 'the API token is missing or wrong.');
    const { pathname, searchParams } = new URL(request.url ?? '', 'http://device');
    const route = routes.find(({ method, path }) => method === request.method && path === pathname);
    if (!route) throw new MidgeError('not-found', `${folder} is a device's folder, and this needs a gateway's.`);
    const input = request.method === 'POST' ? await bodyOf(request) : Object.fromEntries(searchParams);
    // A device keeps no audit log: it has one caller, and little disk.
    return idempotency
      .guard(route, request.headers['idempotency-key'])
      .handle(input, { caller: OWNER, signal, record: () => 0 });
  };
  const server = createServer((request, response) => {
    const caller = new AbortController();
    const send = (status: number, body: unknown): unknown =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(stringifyJson(body));
    response.once('close', () => response.writableEnded || caller.abort());
    answer(request, caller.signal).then(
      (result) => send(200, result),
      (error) =>
        send(error instanceof MidgeError ? httpStatusOf(error) : 400, {
          code: error.code ?? 'bad-input',
          message: messageOf(error),
        }),
    );
  });
  saveApiUrl(folder, `http://${LOOPBACK}:${await listen(server, LOOPBACK, 0, 'nothing: no port is free')}`);
  return { close: () => server.close().closeAllConnections() };
}

async function bodyOf(request: IncomingMessage): Promise<unknown> {
  if (Number(request.headers['content-length']) <= MAX_BODY) return parseJson(await text(request));
  throw new MidgeError('too-large', `the body must state its length, of at most ${formatSize(MAX_BODY)}.`);
}
