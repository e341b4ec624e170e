import { setMaxListeners } from 'node:events';
import { IncomingMessage } from 'node:http';
import Fastify, { type FastifyError, type FastifyRequest } from 'fastify';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { MiB } from '../../../runtime/base/units.ts';
import { stringifyJson } from '../../../runtime/encoding/json.ts';
import type { Caller } from '../../../runtime/node/api/caller.ts';
import { httpStatusOf, type Route } from '../../../runtime/node/api/route.ts';
import { listen } from '../../../runtime/platform/node/listen.ts';
import type { SignIns } from '../access/sign-ins.ts';
import { Download } from '../api/download.ts';
import { inputOf, jsonIn } from '../api/input.ts';
import { Located } from '../api/located.ts';
import { isForPage, servePages } from '../api/pages.ts';
import { type Gateway, type GatewayParts, HEALTH_PATH } from '../gateway.ts';
import { descriptionRoutes, gatewayRoutes } from './index.ts';
import { signInRoutes } from './sign-ins.ts';

/** The largest bundle in base64, with its source map. */
const MAX_BODY = 24 * MiB;

/**
 * Once a server listens for upgrades, Node hands that listener every request that offers one, such as Java's offer of
 * HTTP/2 on an ordinary call. A server that makes its requests from this class upgrades only to a WebSocket.
 */
class SocketRequest extends IncomingMessage {
  get upgrade(): boolean {
    return this.headers.upgrade?.toLowerCase() === 'websocket';
  }

  set upgrade(_offered: boolean) {}
}

export async function serveApi(
  gateway: Gateway,
  signIns: SignIns,
  { host, port }: { readonly host: string; readonly port: number },
): Promise<{ port: number; close(): Promise<void> }> {
  const routes: Route[] = [...gatewayRoutes(gateway), ...signInRoutes(signIns), ...descriptionRoutes(() => routes)];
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
  // A hook that a feature adds runs before the token is checked.
  for (const parts of gateway.features.all as GatewayParts[]) await parts.serve?.(app);
  const callers = new WeakMap<FastifyRequest, Caller>();
  // Before the body is read, so that a stranger cannot make the gateway hold one.
  app.addHook('onRequest', (request, reply, done) => {
    if (request.routeOptions.url === HEALTH_PATH || isForPage(request)) return done();
    const caller = signIns.identify(/^Bearer (.+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '');
    if (caller && callers.set(request, caller)) return done();
    const message =
      "the API token is missing, wrong, expired or revoked. The owner's is in the file api-token in the gateway's data folder.";
    reply.code(401).header('www-authenticate', 'Bearer').send({ code: 'denied', message });
  });
  app.get(HEALTH_PATH, (_, reply) => reply.code(gateway.health === 'ok' ? 200 : 503).send({ status: gateway.health }));
  app.setNotFoundHandler((_, reply) =>
    reply.code(404).send({ code: 'not-found', message: 'a gateway has no such call.' }),
  );
  app.setErrorHandler((error: FastifyError | MidgeError, _, reply) => {
    if (error instanceof MidgeError)
      return reply.code(httpStatusOf(error)).send({ code: error.code, message: error.message });
    if (error.statusCode && error.statusCode < 500)
      return reply.code(error.statusCode).send({ code: 'bad-input', message: error.message });
    gateway.node.notice(String(error.stack), 'error');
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
        const input = inputOf(request);
        const guarded = gateway.node.idempotency.guard(route, request.headers['idempotency-key']);
        const result = await gateway.audit.perform(guarded, input, callers.get(request) as Caller, hangUp.signal);
        if (result instanceof Located)
          return reply.code(result.status).header('location', result.location).send(result.body);
        return result instanceof Download ? reply.headers(result.headers).send(result.body) : result;
      },
    });
  }
  servePages(app, { name: 'console', prefix: '/' });
  await app.ready();
  return {
    port: await listen(app.server, host, port, '--port'),
    async close() {
      app.server.close().closeAllConnections();
      await app.close();
    },
  };
}
