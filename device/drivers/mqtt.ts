import type { Socket } from 'node:net';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { sha256 } from '@noble/hashes/sha2.js';
import { connectAsync, type IClientOptions, type MqttClient } from 'mqtt';
import { KiB, MiB } from '../../runtime/base/units.ts';
import { toHex } from '../../runtime/encoding/bytes.ts';
import { readFields } from '../../runtime/encoding/fields.ts';
import type { Value } from '../../runtime/encoding/value.ts';
import { readBytes, systemReason } from '../../runtime/platform/node/files.ts';
import { credentialsOf, parseUrl } from '../../runtime/platform/node/link-address.ts';
import { randomBytes } from '../../runtime/platform/node/system.ts';
import { type Driver, role, type Wire } from './kit/driver.ts';
import { filePath, flag, listOf, optional, orElse, type Read, text, textLike } from './kit/settings.ts';
import { followAvailability, subscribe } from './mqtt-availability.ts';
import { findValue, offer, type Parsing, parsing, simulatedOfType, worded, wording } from './text-values.ts';

const LARGEST_PAYLOAD = 64 * KiB;
/** Seconds. A broker gives up on a silent client, and publishes its will, after half as long again. */
const KEEPALIVE = 20;

const topic = textLike(/^[^+#\0]+$/, 'a topic without wildcards, such as "zigbee2mqtt/pump"');

const SETTINGS = {
  broker: orElse('mqtt://127.0.0.1', (value) => parseUrl(text(value), ['mqtt', 'mqtts'], 'mqtt://user@127.0.0.1:1883')),
  ca: optional(filePath),
  topic,
  availability: optional((value) => (value === false ? value : listOf(topic)([value].flat()))),
};

type Settings = Read<typeof SETTINGS>;

/** Topics on a broker, as Zigbee2MQTT and Tasmota use them. Each name has a connection, and so a will, of its own. */
export const mqtt: Driver = {
  input: role<Settings & Parsing & { retained: boolean; ask?: { topic: string; send: string } }>({
    settings: {
      ...SETTINGS,
      ...parsing('number'),
      retained: flag,
      ask: optional((value) => readFields(value, { topic, send: orElse('', text) })),
    },
    // A battery sensor with nothing new to say may be quiet for an hour.
    defaults: { stale: '90m' },
    async open(settings, wire) {
      const { ask } = settings;
      const client = await connect(settings, wire, { clientId: clientIdFrom(randomBytes(8)) });
      const listen = (): Promise<void> => subscribe(client, settings.topic);
      const prompt = (): unknown => ask && client.publish(ask.topic, ask.send);
      client.on('message', (from, payload, { retain }) => {
        // Nothing says how old a retained message is.
        if (from !== settings.topic || (retain && !settings.retained) || payload.length === 0) return;
        if (payload.length > LARGEST_PAYLOAD) wire.fault(`it gave a message of ${payload.length} bytes`);
        else offer(wire, `${payload}`, () => findValue(`${payload}`, settings));
      });
      await closingOnFailure(client, async () => {
        await followAvailability(client, settings, wire, () => {
          // A retained value that came while it was offline did not count. Subscribing again has it sent again.
          if (settings.retained) listen().catch(wire.lost);
          prompt();
        });
        await listen();
      });
      prompt();
      return { close: () => client.endAsync(true) };
    },
    simulate: simulatedOfType,
  }),

  output: role({
    settings: { ...SETTINGS, ...wording('ON', 'OFF') },
    async open(settings, wire) {
      // If the device dies, or loses its power or its network, the broker itself sends the safe value.
      const payload = Buffer.from(worded(wire.safe as Value, settings));
      const client = await connect(settings, wire, {
        will: { topic: settings.topic, payload, qos: 1, retain: false },
        // The same id each time, so that a dead connection's will goes out before the next one's first command.
        clientId: clientIdFrom(sha256(Buffer.from(`${hostname()} ${wire.folder} ${wire.name} ${settings.topic}`))),
      });
      await closingOnFailure(client, () => followAvailability(client, settings, wire));
      return {
        // Never retained: a plug that came back hours later would obey it.
        write: (value) => client.publishAsync(settings.topic, worded(value, settings), { qos: 1 }),
        // Without a DISCONNECT, so that the broker sends the will.
        close: () => client.endAsync(true),
      };
    },
  }),
};

/** MQTT 3.1.1 promises only 23 letters and digits. */
const clientIdFrom = (bytes: Uint8Array): string => `midgeio${toHex(bytes.subarray(0, 8))}`;

/** It queues nothing and never reconnects, so no command can arrive late. */
async function connect({ broker, ca }: Settings, wire: Wire, own: IClientOptions): Promise<MqttClient> {
  const { user, password } = credentialsOf(broker, 'MIDGE_IO_MQTT_PASSWORD');
  const options: IClientOptions = {
    ...(user && { username: user, password }),
    ca: ca === undefined ? ca : Buffer.from(readBytes(resolve(wire.folder, ca), MiB)),
    ...own,
    keepalive: KEEPALIVE,
    connectTimeout: 5000,
    reconnectPeriod: 0,
    queueQoSZero: false,
    writeCache: false,
  };
  const client = await connectAsync(`${broker.protocol}//${broker.host}`, options, false).catch((error) => {
    throw new Error(`cannot connect to the broker at ${broker.host}: ${systemReason(error)}`);
  });
  const lose = (): void => wire.lost(`the connection to the broker at ${broker.host} was lost`);
  (client.stream as Socket).setNoDelay(true);
  return client.on('close', lose).on('error', lose);
}

async function closingOnFailure(client: MqttClient, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    await client.endAsync(true);
    throw error;
  }
}
