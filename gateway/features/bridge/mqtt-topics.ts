import type { Socket } from 'node:net';
import type { IPublishPacket, MqttClient } from 'mqtt';
import { addressOf, isName, matchesPattern, nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import { messageFromJson } from '../../../runtime/acl/json-form.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import type { Failure } from '../../../runtime/acl/replies.ts';
import { MidgeError, quote, within } from '../../../runtime/base/errors.ts';
import { formatSize } from '../../../runtime/base/units.ts';
import { parseJson, stringifyJson } from '../../../runtime/encoding/json.ts';
import { decodeText, systemReason } from '../../../runtime/platform/node/files.ts';
import { type Broker, brokerAt, connectTo } from '../../../runtime/platform/node/mqtt/broker-address.ts';
import { Pacer } from '../../../runtime/platform/node/mqtt/pacer.ts';
import { MAX_INCOMING, type PeerExchange } from './peer-exchange.ts';
import { MQTT, type MqttSettings } from './settings.ts';

const MAX_IN_FLIGHT = 64;
const DEFAULT_SENDER = addressOf('client', MQTT);

/** Chosen agents' messages as JSON on a broker: `PREFIX/to/NODE/AGENT` in, and `PREFIX/from/NODE/AGENT` out. */
export class MqttTopics {
  readonly #broker: Broker;
  readonly #pacer: Pacer | undefined;
  readonly #client: MqttClient;

  /** @param clientId the same at each boot, so that the broker keeps what comes while the gateway is down */
  constructor(
    private readonly settings: MqttSettings,
    private readonly exchange: PeerExchange,
    clientId: string,
  ) {
    this.#broker = within('"mqtt.url"', () => brokerAt(settings.url));
    this.#pacer = this.#broker.rate ? new Pacer(exchange.node.services.clock, this.#broker.rate) : undefined;
    const { label, prefix } = this.#broker;
    const queue = this.exchange.queueOf(MQTT);
    const client = connectTo(this.#broker, { clientId, clean: false, resubscribe: false });
    this.#client = client;
    client.on('connect', () => {
      (client.stream as Partial<Socket>).setNoDelay?.(true);
      client.subscribe(`${prefix}/to/+/+`, { qos: 1 }, (error) => {
        if (error) this.exchange.warn(`${label} would not subscribe to ${prefix}/to/#. Check its access rules.`);
        else this.exchange.node.notice(`the bridge is on ${label}, under ${prefix}/.`, 'info');
      });
      queue.wake();
    });
    // The peer's queue does the resending, since it also knows when to give up.
    client.on('close', () => {
      for (const id of Object.keys(client.outgoing)) client.removeOutgoingMessage(Number(id));
    });
    client.on('error', (error) => this.exchange.warn(`${label}: ${systemReason(error)}. Trying again.`));
    client.handleMessage = (packet, acknowledge) =>
      this.exchange.whenReady(MQTT, () => {
        this.#take(packet);
        this.exchange.node.services.journal.afterCommit(acknowledge);
      });
    queue.open({ maxInFlight: MAX_IN_FLIGHT, send: (message) => this.#send(message) });
  }

  async close(): Promise<void> {
    this.#pacer?.clear();
    await this.#client.endAsync(true);
  }

  #take({ topic, payload, retain }: IPublishPacket): void {
    const [node = '', agent = ''] = topic.split('/').slice(-2);
    const { prefix } = this.#broker;
    // The broker keeps the subscription from before a change of prefix.
    if (topic !== `${prefix}/to/${node}/${agent}`) return;
    try {
      // The broker hands a retained message over at every connection, so a command in one would run again and again.
      if (retain) throw new MidgeError('bad-input', 'a retained message is not taken. Publish it without "retain".');
      if (payload.length > MAX_INCOMING) throw new MidgeError('too-large', `it is over ${formatSize(MAX_INCOMING)}.`);
      const receiver = addressOf(agent, node);
      const json = parseJson(decodeText(payload as Buffer, 'the payload'));
      const message = messageFromJson(json, { performative: 'request', sender: DEFAULT_SENDER, receivers: [receiver] });
      if (message.receivers.some((other) => other !== receiver))
        throw new MidgeError('bad-input', 'the topic names the receiver. Leave "receivers" out.');
      this.exchange.admit(MQTT, message, (address) => this.#refusal(address));
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      this.exchange.warn(`refused a message on ${quote(topic)}: ${error.message}`);
      const report = stringifyJson({ topic, code: error.code, message: error.message });
      this.#paced(() => this.#client.publish(`${prefix}/errors`, report));
    }
  }

  async #send(message: Message): Promise<void> {
    const { sender, performative, params } = message;
    const refusal = performative === 'failure' && params?.delivery ? undefined : this.#refusal(sender);
    if (refusal) throw new MidgeError(refusal.code, refusal.message);
    const levels = [nodeOf(sender), nameOf(sender)];
    const topic = `${this.#broker.prefix}/${levels.every(isName) ? `from/${levels.join('/')}` : 'errors'}`;
    await new Promise<void>((proceed) => this.#paced(proceed));
    const unreachable = (): never => {
      throw new MidgeError('unreachable', `${this.#broker.label} is not connected.`);
    };
    if (!this.#client.connected) unreachable();
    await this.#client.publishAsync(topic, stringifyJson(message), { qos: 1 }).catch(unreachable);
  }

  #paced(publish: () => void): void {
    if (this.#pacer) this.#pacer.run(publish);
    else publish();
  }

  #refusal(agent: string): Failure | undefined {
    if (this.settings.agents.some((pattern) => matchesPattern(pattern, agent))) return undefined;
    return { code: 'denied', message: `${agent} is not among "mqtt.agents" in the bridge settings.` };
  }
}
