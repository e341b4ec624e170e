import { within } from '../../../runtime/base/errors.ts';
import { fingerprintOf } from '../../../runtime/bundle/signed.ts';
import { Closer } from '../../../runtime/platform/node/closer.ts';
import type { Gateway } from '../../core/gateway.ts';
import { hostsOf } from '../../core/sessions/links.ts';
import { directoryFeature } from '../directory/feature.ts';
import { FipaClient, transportAddress } from './fipa-client.ts';
import { FipaServer } from './fipa-server.ts';
import { KqmlPeers } from './kqml-peers.ts';
import { MqttTopics } from './mqtt-topics.ts';
import { PeerExchange } from './peer-exchange.ts';
import { type BridgeSettings, MAIL, MQTT } from './settings.ts';
import { Spellings } from './spellings.ts';

/** Where peers can reach the gateway. */
export interface BridgeAddresses {
  fipa?: string;
  kqml?: string;
}

/** A gateway's connections to other platforms. */
export class Bridge {
  readonly addresses: BridgeAddresses = {};
  readonly #closer = new Closer();
  #exchange!: PeerExchange;
  #spellings!: Spellings;
  #server: FipaServer | undefined;

  constructor(
    private readonly gateway: Gateway,
    private readonly settings: BridgeSettings,
    private readonly host: string,
  ) {}

  /** The bridge is in place before any agent runs, so that the first message to a peer finds its outbox. */
  async open(): Promise<this> {
    await this.#prepare().catch(async (error) => {
      await this.close();
      throw error;
    });
    return this;
  }

  async #prepare(): Promise<void> {
    const { node, fleet } = this.gateway;
    const directory = this.gateway.use(directoryFeature);
    const { platform, giveUp, fipa, kqml, mail, mqtt } = this.settings;
    const peers = [
      ...Object.keys({ ...fipa?.peers, ...kqml?.peers }),
      ...(mail ? [MAIL] : []),
      ...(mqtt ? [MQTT] : []),
    ];
    directory.platform.name = platform;
    this.#exchange = new PeerExchange(node, fleet, peers, giveUp);
    await this.#exchange.restore();
    if (!fipa) return;
    this.#spellings = new Spellings(node.services.journal, directory.roster);
    await this.#spellings.restore();
    this.#server = this.#closer.add(new FipaServer(fipa, this.#exchange, directory.platform, this.#spellings));
    const port = await this.#server.listen(this.host);
    const url = fipa.url ?? new URL(`${fipa.cert ? 'https' : 'http'}://${hostsOf(this.host).publicHost}:${port}/acc`);
    this.addresses.fipa = transportAddress(url);
    directory.platform.url = this.addresses.fipa;
  }

  async start(): Promise<void> {
    const directory = this.gateway.use(directoryFeature);
    const { fipa, kqml, mail, mqtt } = this.settings;
    const [exchange, closer] = [this.#exchange, this.#closer];
    this.#server?.start();
    if (fipa)
      for (const peer of Object.keys(fipa.peers))
        exchange.queueOf(peer).open(closer.add(new FipaClient(peer, fipa, directory.platform, this.#spellings)));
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
    this.#exchange?.close();
    return this.#closer.close();
  }
}
