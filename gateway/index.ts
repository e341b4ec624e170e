/* `midge-agents/gateway`: a gateway inside your own Node program. */

import { DAY } from '../runtime/base/units.ts';
import { formatJoinToken } from '../runtime/link/join-token.ts';
import { loadApiToken } from '../runtime/platform/node/api-file.ts';
import { type Embedded, type EmbeddingOptions, embedded, linksIn } from '../runtime/platform/node/embedding.ts';
import { readPublicKey } from '../runtime/platform/node/public-key.ts';
import { parseLabels } from './core/devices/labels.ts';
import { startGateway as startServer } from './server.ts';

export { MidgeError } from '../runtime/base/errors.ts';

export interface GatewayOptions extends EmbeddingOptions {
  /** The file of the fleet's public key. Needed the first time. */
  readonly trust?: string;
  /** The default is loopback. */
  readonly host?: string;
  /** For the HTTP API, the embedded broker, and serial lines over TCP. By default each is one that is free. */
  readonly port?: number;
  readonly mqttPort?: number;
  readonly linePort?: number;
}

export interface EmbeddedGateway extends Embedded {
  /** Its HTTP API, which does everything else, and the owner's token for it. */
  readonly url: string;
  readonly token: string;
  /** The addresses that devices connect to. */
  readonly mqtt: string;
  readonly line: string;
  /** Makes a join token that is good for a day. Labels are `key=value`. */
  enroll(name: string, labels?: readonly string[]): Promise<string>;
}

export async function startGateway(options: GatewayOptions): Promise<EmbeddedGateway> {
  const { data, trust, host = '127.0.0.1', port = 0, mqttPort = 0, linePort = 0, onLog = () => undefined } = options;
  const rootKey = trust === undefined ? undefined : readPublicKey(trust);
  const server = await startServer({ data, rootKey, host, port, mqttPort, linePort, links: linksIn(options), onLog });
  const { gateway, url, mqtt, line } = server;
  return {
    ...embedded(gateway.node, server.close),
    url,
    token: loadApiToken(data),
    mqtt,
    line,
    enroll: async (name, labels = []) =>
      formatJoinToken(await gateway.enroll(name, DAY, { labels: parseLabels(labels) })),
  };
}
