import Fastify, { type FastifyError } from 'fastify';
import { stringifyJson } from '../runtime/encoding/json.ts';
import { isObject } from '../runtime/encoding/value.ts';
import { MidgeError } from '../runtime/errors.ts';
import { httpStatusOf, type Route } from '../runtime/node/api.ts';
import { listen } from '../runtime/nodejs/listen.ts';
import { isSameSecret } from '../runtime/nodejs/secrets.ts';
import { MiB } from '../runtime/units.ts';

/** The largest bundle in base64, with its source map. */
const MAX_BODY = 24 * MiB;

export interface ApiServerOptions {
  readonly host: string;
  readonly port: number;
  readonly token: string;
  onError(error: Error): void;
}

export async function serveApi(
  routes: readonly Route[],
  options: ApiServerOptions,
): Promise<{ port: number; close(): Promise<void> }> {
  // Content may use `__proto__` as a key like any other; nothing here merges it into an object.
  const app = Fastify({
    bodyLimit: MAX_BODY,
    forceCloseConnections: true,
    onProtoPoisoning: 'ignore',
    onConstructorPoisoning: 'ignore',
  });
  app.setReplySerializer((payload) => stringifyJson(payload));
  // Before the body is read, so that a stranger cannot make the gateway hold one.
  app.addHook('onRequest', (request, reply, done) => {
    if (isSameSecret(request.headers.authorization ?? '', `Bearer ${options.token}`)) return done();
    const message = "the API token is missing or wrong. It is in the file api-token in the gateway's data folder.";
    reply.code(401).header('www-authenticate', 'Bearer').send({ code: 'denied', message });
  });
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
  for (const { method, path, handle } of routes) {
    app.route({
      method,
      url: path,
      async handler({ query, body, params }, reply) {
        const caller = new AbortController();
        reply.raw.once('close', () => reply.raw.writableEnded || caller.abort());
        return handle({ ...(query as object), ...(isObject(body) && body), ...(params as object) }, caller.signal);
      },
    });
  }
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
