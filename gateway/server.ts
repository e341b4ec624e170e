import { fromHex } from '../runtime/encoding/bytes.ts';
import { OWNER } from '../runtime/node/api/caller.ts';
import { loadApiToken, saveApiUrl } from '../runtime/platform/node/api-file.ts';
import { Closer } from '../runtime/platform/node/closer.ts';
import { undoerOf } from '../runtime/platform/node/files.ts';
import { openMailer } from '../runtime/platform/node/links.ts';
import { openMachine } from '../runtime/platform/node/machine.ts';
import type { MailSettings } from '../runtime/platform/node/mail/settings.ts';
import { MqttTransport } from '../runtime/platform/node/mqtt/transport.ts';
import { keyPairFrom } from '../runtime/platform/node/x25519.ts';
import type { CopyableStore } from '../runtime/store/store.ts';
import { SignIns } from './core/access/sign-ins.ts';
import { digestOf } from './core/access/tokens.ts';
import { type Addresses, Gateway } from './core/gateway.ts';
import { serveApi } from './core/routes/api-server.ts';
import { hostsOf, type LinkAddresses, type LinkOptions, LOOPBACK, openLinks } from './core/sessions/links.ts';
import { checkIsNotShared } from './features/backup/shared-folder.ts';
import type { BridgeAddresses } from './features/bridge/bridge.ts';
import { bridgeFeature } from './features/bridge/feature.ts';
import { FEATURES, type FeatureOptions } from './features/index.ts';
import { phonesFeature } from './features/phones/feature.ts';
import type { FieldSite } from './features/phones/field-site.ts';

export interface ServerOptions extends FeatureOptions, LinkOptions {
  readonly data: string;
  readonly host: string;
  /** In place of the embedded one in `data`. */
  readonly store?: CopyableStore;
  /** For the HTTP API. Any port may be 0, for one that is free. */
  readonly port: number;
  /** For the embedded broker, which runs unless `links` names another. */
  readonly mqttPort: number;
  readonly mail?: MailSettings;
  /** For the lead of several gateways: the API's address and the links that its process has open already. */
  readonly behind?: LinkAddresses & { readonly url: string };
}

export interface GatewayServer extends Addresses {
  readonly gateway: Gateway;
  readonly url: string;
  readonly apiPort: number;
  readonly site?: FieldSite;
  readonly bridge?: BridgeAddresses;
  /** For a link that signs one browser in to the console as the owner. */
  newSignInCode(): string;
  close(): Promise<void>;
}

/** A gateway on this computer, with its links and its API. If any part fails to start, the rest are closed. */
export function startGateway(options: ServerOptions): Promise<GatewayServer> {
  const { data, host, behind } = options;
  const { ownHost, publicHost } = hostsOf(host);

  return Closer.guarding(async (closer) => {
    if (!options.store) checkIsNotShared(data);
    const machine = { ...(await openMachine(data, undefined, options.store)), keyPairFrom };
    closer.add(machine.store);
    const gateway = closer.add(await Gateway.open(machine, options, FEATURES));
    const deviceKeys = (): Uint8Array[] =>
      [...gateway.fleet.members].flatMap(({ record }) => (record.key ? [fromHex(record.key)] : []));
    const role = { gatewayKey: gateway.own.publicKey, deviceKeys };

    const links = behind ?? (await openLinks(options, role, (transport) => gateway.attach(transport)));
    let { mqtt } = links;
    if (mqtt === undefined) {
      const { startBroker } = await import('./core/sessions/broker.ts');
      const broker = await startBroker(gateway, host, options.mqttPort);
      const client = new MqttTransport(`mqtt://${broker.login}@${ownHost}:${broker.port}`, role, 'mqtt');
      await gateway.attach({
        start: (events) => client.start(events),
        close: () => client.close().then(broker.close),
      });
      mqtt = `mqtt://${publicHost}:${broker.port}`;
    }
    if (options.mail) await gateway.attachMail(await openMailer(options.mail, gateway.own.publicKey));
    gateway.addresses = { mqtt, line: links.line };

    const owners = digestOf(loadApiToken(data));
    const signIns = new SignIns(gateway.node.services, (token) =>
      token === owners ? OWNER : gateway.callerWith(token),
    );
    await signIns.restore();
    const api = closer.add(await serveApi(gateway, signIns, behind ? { host: LOOPBACK, port: 0 } : options));
    const url = behind?.url ?? `http://${ownHost}:${api.port}`;
    saveApiUrl(data, url);
    return {
      gateway,
      url,
      apiPort: api.port,
      ...gateway.addresses,
      site: gateway.features.find(phonesFeature)?.site(),
      bridge: gateway.features.find(bridgeFeature)?.addresses,
      newSignInCode: () => signIns.makeLink(owners),
      close: () => closer.close(),
    };
  }, undoerOf(data));
}
