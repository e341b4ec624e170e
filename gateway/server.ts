import { fromHex } from '../runtime/encoding/bytes.ts';
import { OWNER } from '../runtime/node/caller.ts';
import { loadApiToken, saveApiUrl } from '../runtime/nodejs/api-file.ts';
import { Closer } from '../runtime/nodejs/closer.ts';
import { undoerOf } from '../runtime/nodejs/files.ts';
import { openMailer } from '../runtime/nodejs/links.ts';
import { openMachine } from '../runtime/nodejs/machine.ts';
import type { MailSettings } from '../runtime/nodejs/mail-settings.ts';
import { MqttTransport } from '../runtime/nodejs/mqtt-transport.ts';
import { keyPairFrom } from '../runtime/nodejs/x25519.ts';
import type { CopyableStore } from '../runtime/store/store.ts';
import { SignIns } from './access/sign-ins.ts';
import { digestOf } from './access/tokens.ts';
import { serveApi } from './api-server.ts';
import type { BridgeAddresses } from './bridge/bridge.ts';
import type { BridgeSettings } from './bridge/settings.ts';
import { Gateway, type GatewayOptions } from './gateway.ts';
import { healthOf } from './health.ts';
import { checkIsNotShared } from './keeping/shared-folder.ts';
import { hostsOf, type LinkAddresses, type LinkOptions, LOOPBACK, openLinks } from './links.ts';
import { type AtlasOptions, openAtlas } from './maps/atlas.ts';
import { PHONE_APP } from './phones/apps.ts';
import type { FieldOptions, FieldSite } from './phones/field-site.ts';
import { SocketListener } from './phones/socket-listener.ts';
import { loadWebhookKey } from './reports/webhook-key.ts';
import type { Addresses } from './routes/devices.ts';
import { gatewayRoutes } from './routes/index.ts';
import { mapRoutes } from './routes/map.ts';
import { signInRoutes } from './routes/sign-ins.ts';
import { withUpkeep } from './routes/upkeep.ts';

export interface ServerOptions extends GatewayOptions, AtlasOptions, LinkOptions {
  readonly data: string;
  /** In place of the embedded one in `data`. */
  readonly store?: CopyableStore;
  /** For the HTTP API. Any port may be 0, for one that is free. */
  readonly port: number;
  /** For the embedded broker, which runs unless `links` names another. */
  readonly mqttPort: number;
  readonly mail?: MailSettings;
  readonly bridge?: BridgeSettings;
  /** A new address for the webhook, or `false` to end it. Without it, the last one stays. */
  readonly webhook?: string | false;
  /** Serves phones over HTTPS. */
  readonly field?: FieldOptions;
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
    const atlas = closer.add(await openAtlas(options));
    const machine = { ...(await openMachine(data, undefined, options.store)), keyPairFrom };
    closer.add(machine.store);
    const bridge = options.bridge && new (await import('./bridge/bridge.ts')).Bridge(options.bridge, host, publicHost);
    const gateway = closer.add(await (bridge ? bridge.openGateway(machine, options) : Gateway.open(machine, options)));
    if (bridge) await closer.add(bridge).start(gateway);
    gateway.fieldOffice.webhook.start(options.webhook, () => loadWebhookKey(data));
    const deviceKeys = (): Uint8Array[] =>
      [...gateway.fleet.members].flatMap(({ record }) => (record.key ? [fromHex(record.key)] : []));
    const role = { gatewayKey: gateway.own.publicKey, deviceKeys };

    const links = behind ?? (await openLinks(options, role, (transport) => gateway.attach(transport)));
    let { mqtt } = links;
    if (mqtt === undefined) {
      const { startBroker } = await import('./broker.ts');
      const broker = await startBroker(gateway, host, options.mqttPort);
      const client = new MqttTransport(`mqtt://${broker.login}@${ownHost}:${broker.port}`, role, 'mqtt');
      await gateway.attach({
        start: (events) => client.start(events),
        close: () => client.close().then(broker.close),
      });
      mqtt = `mqtt://${publicHost}:${broker.port}`;
    }
    if (options.mail) await gateway.attachMail(await openMailer(options.mail, gateway.own.publicKey));
    const sockets = new SocketListener(machine.clock, gateway.own.publicKey);
    await gateway.attach(sockets);
    const site =
      options.field &&
      (await (await import('./phones/field-site.ts')).openFieldSite(gateway, sockets, options.field, closer));

    const addresses = { mqtt, line: links.line, phone: site?.url };
    const owners = digestOf(loadApiToken(data));
    const signIns = new SignIns(gateway.node.services, (token) =>
      token === owners ? OWNER : gateway.callerWith(token),
    );
    await signIns.restore();
    const routes = [...gatewayRoutes(gateway, addresses), ...signInRoutes(signIns), ...mapRoutes(atlas)];
    const api = closer.add(
      await serveApi(withUpkeep(routes, gateway, machine.store as CopyableStore, data), {
        ...(behind ? { host: LOOPBACK, port: 0 } : options),
        apps: [{ name: 'console', prefix: '/' }, PHONE_APP],
        identify: (secret) => signIns.identify(secret),
        perform: (route, input, caller, signal, key) =>
          gateway.audit.perform(gateway.node.idempotency.guard(route, key), input, caller, signal),
        health: () => healthOf(gateway),
        onError: (error) => gateway.node.notice(String(error.stack), 'error'),
      }),
    );
    sockets.listenOn(api.server);
    // Before the server, which would wait for each phone to hang up.
    closer.add(sockets);
    const url = behind?.url ?? `http://${ownHost}:${api.port}`;
    saveApiUrl(data, url);
    return {
      gateway,
      url,
      apiPort: api.port,
      site,
      ...addresses,
      bridge: bridge?.addresses,
      newSignInCode: () => signIns.makeLink(owners),
      close: () => closer.close(),
    };
  }, undoerOf(data));
}
