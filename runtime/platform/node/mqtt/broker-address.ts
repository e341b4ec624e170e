import { connect, type IClientOptions, type MqttClient } from 'mqtt';
import { refuse } from '../../../base/errors.ts';
import { MiB } from '../../../base/units.ts';
import { DEFAULT_PREFIX } from '../../../link/topics.ts';
import { readBytes, systemReason } from '../files.ts';
import { credentialsOf, hostOf, LinkSettings, parseUrl } from '../link-address.ts';

/** An MQTT broker, as its URL describes it. */
export interface Broker {
  /** Without the login and the settings. */
  readonly address: string;
  readonly label: string;
  readonly prefix: string;
  readonly isAnonymous: boolean;
  /** The most publishes a second that it takes on one connection, if it has a limit. */
  readonly rate: number | undefined;
  readonly options: IClientOptions;
}

const AWS_IOT = { host: /\.iot(-fips)?\.[a-z\d-]+\.amazonaws\.com(\.cn)?\.?$/i, rate: 100 };

export function brokerAt(address: string, name?: string): Broker {
  const url = parseUrl(address, ['mqtt', 'mqtts', 'ws', 'wss'], 'mqtts://user@broker.example:8883');
  const label = name ?? `${url.protocol.slice(0, -1)} ${url.host}`;
  const settings = new LinkSettings(url.search, ['prefix', 'ca', 'cert', 'key', 'anonymous', 'rate'], label);
  const file = (field: string): Buffer | undefined => settings.read(field, (path) => Buffer.from(readBytes(path, MiB)));
  const [ca, cert, key] = ['ca', 'cert', 'key'].map(file);
  if ((ca ?? cert ?? key) && !['mqtts:', 'wss:'].includes(url.protocol))
    refuse(`${label}: certificates need mqtts:// or wss://.`);
  const { user, password } = credentialsOf(url, 'MIDGE_MQTT_PASSWORD');
  return {
    address: `${url.protocol}//${url.host}${url.pathname}`,
    label,
    prefix: settings.read('prefix', checkPrefix) ?? DEFAULT_PREFIX,
    isAnonymous: settings.flag('anonymous'),
    rate: settings.number('rate', 2, 1_000_000) ?? (AWS_IOT.host.test(url.hostname) ? AWS_IOT.rate : undefined),
    options: {
      // In parts, since the library would read an address with a parser that newer Nodes warn of.
      protocol: url.protocol.slice(0, -1) as IClientOptions['protocol'],
      hostname: hostOf(url),
      port: Number(url.port) || undefined,
      path: url.protocol.startsWith('ws') ? url.pathname : undefined,
      ...(user && { username: user, password }),
      ca,
      cert,
      key,
      reconnectOnConnackError: true,
      writeCache: false,
    },
  };
}

export function connectTo({ label, options }: Broker, session: IClientOptions): MqttClient {
  try {
    return connect({ ...options, ...session });
  } catch (error) {
    return refuse(`${label}: ${systemReason(error)}. Check its certificate and key files.`);
  }
}

function checkPrefix(prefix: string): string {
  if (/^[^+#$/\0][^+#\0]*$/.test(prefix)) return prefix.replace(/\/$/, '');
  return refuse('expected a topic without wildcards, such as "acme/site-2".');
}
