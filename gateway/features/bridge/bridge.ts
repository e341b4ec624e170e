import { within } from '../../../runtime/base/errors.ts';
import { fingerprintOf } from '../../../runtime/bundle/signed.ts';
import type { LinkedMachine } from '../../../runtime/node/machine.ts';
import { Closer } from '../../../runtime/platform/node/closer.ts';
import { Gateway, type GatewayOptions } from '../../core/gateway.ts';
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
    private readonly settings: BridgeSettings,
    private readonly host: string,
    private readonly publicHost: string,
  ) {}

  /** The bridge is in place before any agent runs, so that the first message to a peer finds its outbox. */
  openGateway(machine: LinkedMachine, options: GatewayOptions): Promise<Gateway> {
    return Gateway.open(machine, { ...options, prepare: (gateway) => this.#prepare(gateway) }).catch(async (error) => {
      await this.close();
      throw error;
    });
  }

  async #prepare({ node, fleet, directory }: Gateway): Promise<void> {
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
    const url = fipa.url ?? new URL(`${fipa.cert ? 'https' : 'http'}://${this.publicHost}:${port}/acc`);
    this.addresses.fipa = transportAddress(url);
    directory.platform.url = this.addresses.fipa;
  }

  async start({ directory, own }: Gateway): Promise<void> {
    const { fipa, kqml, mail, mqtt } = this.settings;
    const [exchange, closer] = [this.#exchange, this.#closer];
    this.#server?.start();
    if (fipa)
      for (const peer of Object.keys(fipa.peers))
        exchange.queueOf(peer).open(closer.add(new FipaClient(peer, fipa, directory.platform, this.#spellings)));
    if (kqml) {
      const port = await closer.add(new KqmlPeers(kqml, exchange)).start(this.host);
      this.addresses.kqml = `tcp://${this.publicHost}:${port}`;
    }
    if (mqtt) {
      const topics = closer.add(within('"mqtt.url"', () => new MqttTopics(mqtt, exchange)));
      topics.start(`bridge${fingerprintOf(own.publicKey)}`);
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
