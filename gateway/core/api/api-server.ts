import { setMaxListeners } from 'node:events';
import Fastify, { type FastifyError, type FastifyInstance, type FastifyRequest } from 'fastify';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { MiB } from '../../../runtime/base/units.ts';
import { stringifyJson } from '../../../runtime/encoding/json.ts';
import type { Caller } from '../../../runtime/node/api/caller.ts';
import { httpStatusOf, type Route } from '../../../runtime/node/api/route.ts';
import { listen } from '../../../runtime/platform/node/listen.ts';
import { HEALTH_PATH } from '../health.ts';
import { Download } from './download.ts';
import { inputOf, jsonIn } from './input.ts';
import { Located } from './located.ts';
import { isForPage, servePages } from './pages.ts';
import { SocketRequest } from './socket-request.ts';

/** The largest bundle in base64, with its source map. */
const MAX_BODY = 24 * MiB;

export interface ApiServerOptions {
  readonly host: string;
  readonly port: number;
  /** Adds pages, body parsers and the like. A hook that it adds runs before the token is checked. */
  extend(app: FastifyInstance): Promise<void>;
  /** Who holds an API token, if anybody does. */
  identify(token: string): Caller | undefined;
  /** @param key the call's `Idempotency-Key` header */
  perform(route: Route, input: unknown, caller: Caller, signal: AbortSignal, key: unknown): Promise<unknown>;
  onError(error: Error): void;
  health(): string;
}

export async function serveApi(
  routes: readonly Route[],
  options: ApiServerOptions,
): Promise<{ port: number; close(): Promise<void> }> {
  const app = Fastify({
    http: { IncomingMessage: SocketRequest },
    bodyLimit: MAX_BODY,
    forceCloseConnections: true,
  });
  app.setReplySerializer((payload) => stringifyJson(payload));
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, async (_: FastifyRequest, body: Buffer) =>
    // Many clients name this type on every call, even one with no body.
    body.length === 0 ? undefined : jsonIn(body, 'the body'),
  );
  await options.extend(app);
  const callers = new WeakMap<FastifyRequest, Caller>();
  // Before the body is read, so that a stranger cannot make the gateway hold one.
  app.addHook('onRequest', (request, reply, done) => {
    if (request.routeOptions.url === HEALTH_PATH || isForPage(request)) return done();
    const caller = options.identify(/^Bearer (.+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '');
    if (caller && callers.set(request, caller)) return done();
    const message =
      "the API token is missing, wrong, expired or revoked. The owner's is in the file api-token in the gateway's data folder.";
    reply.code(401).header('www-authenticate', 'Bearer').send({ code: 'denied', message });
  });
  app.get(HEALTH_PATH, (_, reply) =>
    reply.code(options.health() === 'ok' ? 200 : 503).send({ status: options.health() }),
  );
  app.setNotFoundHandler((_, reply) =>
    reply.code(404).send({ code: 'not-found', message: 'a gateway has no such call.' }),
  );
  app.setErrorHandler((error: FastifyError | MidgeError, _, reply) => {
    if (error instanceof MidgeError)
      return reply.code(httpStatusOf(error)).send({ code: error.code, message: error.message });
    if (error.statusCode && error.statusCode < 500)
      return reply.code(error.statusCode).send({ code: 'bad-input', message: error.message });
    options.onError(error);
    return reply.code(500).send({ code: 'internal', message: 'the gateway failed. Its log has the details.' });
  });
  for (const route of routes) {
    app.route({
      method: route.method,
      url: route.path,
      async handler(request, reply) {
        const hangUp = new AbortController();
        // A call to a label waits once for each device.
        setMaxListeners(0, hangUp.signal);
        reply.raw.once('close', () => reply.raw.writableEnded || hangUp.abort());
        const [caller, key] = [callers.get(request) as Caller, request.headers['idempotency-key']];
        const result = await options.perform(route, inputOf(request), caller, hangUp.signal, key);
        if (result instanceof Located)
          return reply.code(result.status).header('location', result.location).send(result.body);
        return result instanceof Download ? reply.headers(result.headers).send(result.body) : result;
      },
    });
  }
  servePages(app, { name: 'console', prefix: '/' });
  await app.ready();
  const port = await listen(app.server, options.host, options.port, '--port');
  return {
    port,
    async close() {
      app.server.close().closeAllConnections();
      await app.close();
    },
  };
}
