import { fromHex } from '../runtime/encoding/bytes.ts';
import type { Route } from '../runtime/node/api.ts';
import { OWNER } from '../runtime/node/caller.ts';
import { loadApiToken, saveApiUrl } from '../runtime/platform/node/api-file.ts';
import { Closer } from '../runtime/platform/node/closer.ts';
import { undoerOf } from '../runtime/platform/node/files.ts';
import { openMailer } from '../runtime/platform/node/links.ts';
import { openMachine } from '../runtime/platform/node/machine.ts';
import type { MailSettings } from '../runtime/platform/node/mail-settings.ts';
import { MqttTransport } from '../runtime/platform/node/mqtt-transport.ts';
import { keyPairFrom } from '../runtime/platform/node/x25519.ts';
import type { CopyableStore } from '../runtime/store/store.ts';
import { SignIns } from './core/access/sign-ins.ts';
import { digestOf } from './core/access/tokens.ts';
import { serveApi } from './core/api/api-server.ts';
import { Gateway, type GatewayOptions } from './core/gateway.ts';
import type { Addresses } from './core/routes/devices.ts';
import { healthOf } from './core/routes/health.ts';
import { gatewayRoutes } from './core/routes/index.ts';
import { signInRoutes } from './core/routes/sign-ins.ts';
import { upkeepRoutes } from './core/routes/upkeep.ts';
import { hostsOf, type LinkAddresses, type LinkOptions, LOOPBACK, openLinks } from './core/sessions/links.ts';
import { checkIsNotShared } from './features/backup/shared-folder.ts';
import type { BridgeAddresses } from './features/bridge/bridge.ts';
import type { BridgeSettings } from './features/bridge/settings.ts';
import { type AtlasOptions, openAtlas } from './features/maps/atlas.ts';
import { mapRoutes } from './features/maps/routes.ts';
import { PHONE_APP } from './features/phones/apps.ts';
import type { FieldOptions, FieldSite } from './features/phones/field-site.ts';
import { SocketListener } from './features/phones/socket-listener.ts';
import { loadWebhookKey } from './features/webhook/webhook-key.ts';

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
    const bridge =
      options.bridge && new (await import('./features/bridge/bridge.ts')).Bridge(options.bridge, host, publicHost);
    const gateway = closer.add(await (bridge ? bridge.openGateway(machine, options) : Gateway.open(machine, options)));
    if (bridge) await closer.add(bridge).start(gateway);
    gateway.fieldOffice.webhook.start(options.webhook, () => loadWebhookKey(data));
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
    const sockets = new SocketListener(machine.clock, gateway.own.publicKey);
    await gateway.attach(sockets);
    const site =
      options.field &&
      (await (await import('./features/phones/field-site.ts')).openFieldSite(gateway, sockets, options.field, closer));

    const addresses = { mqtt, line: links.line, phone: site?.url };
    const owners = digestOf(loadApiToken(data));
    const signIns = new SignIns(gateway.node.services, (token) =>
      token === owners ? OWNER : gateway.callerWith(token),
    );
    await signIns.restore();
    const routes: Route[] = [
      ...gatewayRoutes(gateway, addresses),
      ...signInRoutes(signIns),
      ...mapRoutes(atlas),
      ...upkeepRoutes(() => routes, gateway, machine.store as CopyableStore, data),
    ];
    const api = closer.add(
      await serveApi(routes, {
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
