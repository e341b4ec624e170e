import type { FastifyInstance, FastifyRequest } from 'fastify';
import { BUNDLE_TYPES, MULTIPART_TYPES, readPostedAgent } from './agent-media.ts';

export function serveAgentUrls(app: FastifyInstance): void {
  app.addContentTypeParser(
    [...BUNDLE_TYPES, ...MULTIPART_TYPES],
    { parseAs: 'buffer' },
    (request: FastifyRequest, body: Buffer) => readPostedAgent(request.headers['content-type'] ?? '', body),
  );
  app.addHook('onRequest', (request, reply, done) => {
    const page = pageFor(request);
    if (page) reply.redirect(page);
    else done();
  });
}

/** A browser that follows an agent's home URL shows no token. It is sent to the console, which signs it in. */
function pageFor({ method, url, headers }: FastifyRequest): string | undefined {
  const address = /^\/v1\/agents\/([\w-]+@[\w-]+)$/.exec(url)?.[1];
  const isBrowsing = method === 'GET' && !headers.authorization && headers.accept?.includes('text/html');
  return address && isBrowsing ? `../../#/agents/${address}` : undefined;
}
