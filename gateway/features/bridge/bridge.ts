import { within } from '../../../runtime/base/errors.ts';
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
import { type BridgeSettings, type FipaSettings, peersIn } from './settings.ts';
import { Spellings } from './spellings.ts';

/** Where peers can reach the gateway. */
export interface BridgeAddresses {
  fipa?: string;
  kqml?: string;
}

/** A gateway's connections to other platforms. Each peer has its queue before any agent runs, and is sent to after. */
export class Bridge {
  readonly addresses: BridgeAddresses = {};
  readonly #exchange: PeerExchange;
  readonly #closer = new Closer();
  #startFipa: (() => void) | undefined;

  constructor(
    private readonly gateway: Gateway,
    private readonly settings: BridgeSettings,
    private readonly host: string,
  ) {
    this.#exchange = new PeerExchange(gateway.node, gateway.fleet, peersIn(settings), settings.giveUp);
  }

  async open(): Promise<this> {
    const { platform, catalog } = this.gateway.use(fipaPlatformFeature);
    try {
      await this.#exchange.restore();
      if (this.settings.fipa) await this.#openFipa(this.settings.fipa);
      [platform.name, platform.url] = [this.settings.platform, this.addresses.fipa];
      await catalog.rebuild();
      return this;
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  async start(): Promise<void> {
    const { kqml, mail, mqtt } = this.settings;
    const [exchange, closer] = [this.#exchange, this.#closer];
    exchange.returnOrphans();
    this.#startFipa?.();
    if (kqml) {
      const port = await closer.add(new KqmlPeers(kqml, exchange)).start(this.host);
      this.addresses.kqml = `tcp://${hostsOf(this.host).publicHost}:${port}`;
    }
    if (mqtt) {
      const topics = closer.add(within('"mqtt.url"', () => new MqttTopics(mqtt, exchange)));
      topics.start(`bridge${fingerprintOf(this.gateway.own.publicKey)}`);
    }
    if (mail) {
      const { MailAgents } = await import('./mail-agents.ts');
      await closer.add(new MailAgents(mail, exchange)).start();
    }
  }

  close(): Promise<void> {
    this.#exchange.close();
    return this.#closer.close();
  }

  /** FIPA's server listens before the agents run, since the identifiers that they are given hold its address. */
  async #openFipa(fipa: FipaSettings): Promise<void> {
    const [exchange, closer] = [this.#exchange, this.#closer];
    const { platform, catalog } = this.gateway.use(fipaPlatformFeature);
    const spellings = await new Spellings(exchange.node.services.journal, catalog).restore();
    const server = closer.add(new FipaServer(fipa, exchange, platform, spellings));
    const port = await server.listen(this.host);
    const url = fipa.url ?? new URL(`${fipa.cert ? 'https' : 'http'}://${hostsOf(this.host).publicHost}:${port}/acc`);
    this.addresses.fipa = transportAddress(url);
    this.#startFipa = () => {
      server.start();
      for (const peer of Object.keys(fipa.peers))
        exchange.queueOf(peer).open(closer.add(new FipaClient(peer, fipa, platform, spellings)));
    };
  }
}
