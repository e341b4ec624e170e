import { fingerprintOf } from '../../../runtime/bundle/signed.ts';
import { Closer } from '../../../runtime/platform/node/closer.ts';
import type { Gateway } from '../../core/gateway.ts';
import { hostsOf } from '../../core/sessions/links.ts';
import { fipaPlatformFeature } from '../fipa-platform/feature.ts';
import { FipaClient, transportAddress } from './fipa-client.ts';
import { FipaServer } from './fipa-server.ts';
import { KqmlPeers } from './kqml-peers.ts';
import { MqttTopics } from './mqtt-topics.ts';
import { PeerExchange } from './peer-exchange.ts';
import { type BridgeSettings, peersIn } from './settings.ts';
import { Spellings } from './spellings.ts';

/** Where peers can reach the gateway. */
export interface BridgeAddresses {
  fipa?: string;
  kqml?: string;
}

/** A gateway's connections to other platforms. */
export interface Bridge {
  readonly addresses: BridgeAddresses;
  start(): Promise<void>;
  close(): Promise<void>;
}

/** Gives each peer its queue before any agent runs. Nothing is sent or taken until `start`. */
export function openBridge(gateway: Gateway, settings: BridgeSettings, host: string): Promise<Bridge> {
  const { fipa, kqml, mail, mqtt } = settings;
  const { platform, catalog } = gateway.use(fipaPlatformFeature);
  const { publicHost } = hostsOf(host);
  const addresses: BridgeAddresses = {};

  return Closer.guarding(async (closer) => {
    const exchange = new PeerExchange(gateway.node, gateway.fleet, peersIn(settings), settings.giveUp);
    await exchange.restore();
    let startFipa: (() => void) | undefined;
    // FIPA's server listens before the agents run, since the identifiers that they are given hold its address.
    if (fipa) {
      const spellings = await Spellings.open(gateway.node.services.journal, catalog);
      const server = closer.add(new FipaServer(fipa, exchange, platform, spellings));
      const port = await server.listen(host);
      addresses.fipa = transportAddress(
        fipa.url ?? new URL(`${fipa.cert ? 'https' : 'http'}://${publicHost}:${port}/acc`),
      );
      startFipa = () => {
        server.start();
        for (const peer of Object.keys(fipa.peers))
          exchange.queueOf(peer).open(closer.add(new FipaClient(peer, fipa, platform, spellings)));
      };
    }
    [platform.name, platform.url] = [settings.platform, addresses.fipa];
    await catalog.rebuild();

    return {
      addresses,
      async start() {
        exchange.returnOrphans();
        startFipa?.();
        if (kqml) addresses.kqml = `tcp://${publicHost}:${await closer.add(new KqmlPeers(kqml, exchange)).start(host)}`;
        if (mqtt) closer.add(new MqttTopics(mqtt, exchange, `bridge${fingerprintOf(gateway.own.publicKey)}`));
        if (mail) {
          const { MailAgents } = await import('./mail-agents.ts');
          await closer.add(new MailAgents(mail, exchange)).start();
        }
      },
      close() {
        // The queues stop first, so that none takes a closing transport's errors for its peer's.
        exchange.close();
        return closer.close();
      },
    };
  });
}
