import { join } from 'node:path';
import fastifyStatic from '@fastify/static';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { PACKAGE_ROOT } from '../../../runtime/platform/node/package-root.ts';

/** A web app that the build has put in `dist/web`. Its files hold no secret, so they need no token. */
export interface WebApp {
  readonly name: string;
  /** Ends with a slash. */
  readonly prefix: string;
  /** What its Content-Security-Policy allows beside its own files, by directive. */
  readonly allows?: Readonly<Record<string, string>>;
}

/** Nothing inline and nothing from elsewhere, so that text from a device cannot become code. */
const POLICY: Readonly<Record<string, string>> = {
  'default-src': "'none'",
  'script-src': "'self'",
  'style-src': "'self'",
  'img-src': "'self'",
  'connect-src': "'self'",
  'manifest-src': "'self'",
  'base-uri': "'none'",
  'form-action': "'none'",
  'frame-ancestors': "'none'",
};

export const folderOf = ({ name }: WebApp): string => join(PACKAGE_ROOT, 'dist', 'web', name);

export const isForPage = (request: FastifyRequest): boolean => 'isPage' in request.routeOptions.config;

function securityHeaders(allows: WebApp['allows'] = {}): Record<string, string> {
  const directives = Object.keys({ ...POLICY, ...allows });
  return {
    'content-security-policy': directives
      .map((name) => [name, POLICY[name], allows[name]].filter(Boolean).join(' '))
      .join('; '),
    'x-content-type-options': 'nosniff',
    'referrer-policy': 'no-referrer',
  };
}

export function servePages(server: FastifyInstance, app: WebApp): void {
  const headers = securityHeaders(app.allows);
  server.register(async (scope) => {
    scope.addHook('onRoute', (route) => {
      route.config = { ...route.config, isPage: true };
    });
    scope.addHook('onRequest', async (_, reply) => void reply.headers(headers));
    // One route for each file: any other path stays the API's, behind its token.
    const { prefix } = app;
    await scope.register(fastifyStatic, { root: folderOf(app), prefix, wildcard: false, redirect: prefix !== '/' });
  });
}
