import { X509Certificate } from 'node:crypto';
import Fastify, { type FastifyInstance } from 'fastify';
import { PHONE_PREFIX } from '../../../runtime/link/socket-path.ts';
import type { Closer } from '../../../runtime/platform/node/closer.ts';
import { listen } from '../../../runtime/platform/node/listen.ts';
import { servePages } from '../../core/api/pages.ts';
import type { Gateway } from '../../core/gateway.ts';
import { capConnections } from '../../core/sessions/connection-cap.ts';
import { Announcer, localNetworks } from './announcer.ts';
import { PHONE_APP, SETUP_APP } from './apps.ts';
import { planSite, SITE, type SiteChoices } from './site-plan.ts';
import type { SocketListener } from './socket-listener.ts';

export interface FieldOptions extends SiteChoices {
  readonly host: string;
  readonly setupPort: number;
}

export interface FieldSite {
  /** The phone app. */
  readonly url: string;
  /** The page from which a phone gets the certificate authority, and that certificate's SHA-256. */
  readonly setup?: { readonly url: string; readonly fingerprint: string };
}

/** Anybody on the network may call these servers. They take no uploads, and have none of the API. */
const LIMITS = { bodyLimit: 1, requestTimeout: 30_000 };
/** A whole team may be behind one router. */
const CONNECTIONS_AN_ADDRESS = 512;

/** Serves phones over HTTPS, under a name that outlasts the computer's address. */
export async function openFieldSite(
  gateway: Gateway,
  sockets: SocketListener,
  options: FieldOptions,
  closer: Closer,
): Promise<FieldSite> {
  const { node } = gateway;
  const { host } = options;
  const plan = await planSite(gateway, options);
  const { name, cert, key, root, former, files } = plan;
  const open = async (server: FastifyInstance, port: number, option: string): Promise<number> => {
    await server.ready();
    capConnections(server.server, CONNECTIONS_AN_ADDRESS, ({ remoteAddress = '' }) => remoteAddress);
    closer.add({ close: () => server.server.close().closeAllConnections() });
    return listen(server.server, host, port, option);
  };

  const phones = Fastify({ ...LIMITS, https: { cert, key } });
  servePages(phones, PHONE_APP);
  phones.get('/', (_, reply) => reply.redirect(PHONE_PREFIX));
  sockets.listenOn(phones.server);
  const port = await open(phones, plan.port, '--phone-port');
  const url = appUrlOf({ name, port });
  const setup = root && {
    url: new URL(`http://${name}:${await open(setupServer(root), options.setupPort, '--setup-port')}`).href,
    fingerprint: new X509Certificate(root).fingerprint256,
  };

  SITE.put(node.services.journal, { name, port, files });
  await node.services.journal.committed();
  if (former && appUrlOf(former) !== url) {
    const back = `--name ${former.name} --phone-port ${former.port}`;
    node.notice(`phones that joined at ${appUrlOf(former)} cannot send their reports until it is back: ${back}`);
  }
  if (name.endsWith('.local')) {
    closer.add(new Announcer(name, localNetworks(host), node.services.clock, (text) => node.notice(text)));
  }
  return setup ? { url, setup } : { url };
}

const appUrlOf = ({ name, port }: { name: string; port: number }): string =>
  new URL(PHONE_PREFIX, `https://${name}:${port}`).href;

/** Plain HTTP, since the phone trusts nothing yet. So it holds no secret. */
function setupServer(root: string): FastifyInstance {
  const server = Fastify(LIMITS);
  servePages(server, SETUP_APP);
  server.get('/midge.crt', (_, reply) => reply.type('application/x-x509-ca-cert').send(new X509Certificate(root).raw));
  return server;
}
