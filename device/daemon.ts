import type { Engine } from '../runtime/engine/engine.ts';
import { nodeRoutes } from '../runtime/features/routes.ts';
import { brokerPasswordOf, inviteIdOf } from '../runtime/link/join-token.ts';
import type { Transport } from '../runtime/link/transport.ts';
import type { Route } from '../runtime/node/api/route.ts';
import type { Machine } from '../runtime/node/machine.ts';
import { Closer } from '../runtime/platform/node/closer.ts';
import { undoerOf } from '../runtime/platform/node/files.ts';
import { type LinkAddress, openMailer, openTransport } from '../runtime/platform/node/links.ts';
import { openMachine } from '../runtime/platform/node/machine.ts';
import type { MailSettings } from '../runtime/platform/node/mail/settings.ts';
import { keyPairFrom } from '../runtime/platform/node/x25519.ts';
import { LOSSES } from '../runtime/store/damage.ts';
import { readerOf } from '../runtime/store/reader.ts';
import { Device, type DeviceOptions, PARTITION } from './device.ts';
import type { Config } from './io/config.ts';
import { OUTPUTS_LIVE, rememberOutputs } from './io/remembered.ts';
import { serveLocalApi } from './local-api.ts';
import { StandInStore } from './stand-in-store.ts';

export interface DaemonOptions extends Omit<DeviceOptions, 'openLinks' | 'drivers'> {
  readonly data: string;
  /** In order of preference. */
  readonly links: readonly (LinkAddress | Transport)[];
  readonly mail?: MailSettings;
  /** Its inputs, outputs and calls. */
  readonly config?: Config;
  /** To share among the devices of one process. */
  readonly engine?: Engine;
  readonly extraRoutes?: readonly Route[];
}

export interface Daemon {
  readonly device: Device;
  close(): Promise<void>;
}

/** A device on this computer, with its links and its local API. */
export function startDevice(options: DaemonOptions): Promise<Daemon> {
  const { data, links, mail, config, engine, extraRoutes = [] } = options;
  const undo = undoerOf(data);
  // With a second link, the gateway may have learnt the device's key over the first, and that key must not be lost.
  const undoFailedStart = links.length + Number(mail !== undefined) === 1 ? undo : undefined;
  let isTurnedAway = false;
  const withoutDisk = async (error: unknown): Promise<Machine> => ({
    ...(await openMachine(undefined, engine)),
    store: await StandInStore.after(error, data),
  });
  return Closer.guarding(async (closer) => {
    const machine = { ...(await openMachine(data, engine).catch(withoutDisk)), keyPairFrom };
    closer.add(machine.store);
    const hasDisk = !(machine.store instanceof StandInStore);
    // Touch the outputs only once the store is open, which shows that no other process is driving them.
    const stored = readerOf(machine.store, PARTITION);
    const hasCrashed = (await OUTPUTS_LIVE.get(stored)) ?? (await LOSSES.get(stored));
    const problems = hasCrashed ? await (await import('./io/make-safe.ts')).makeDroppedSafe(data, config?.source) : [];
    if (hasDisk) rememberOutputs(data, config?.source);
    const io = config && closer.add(await (await import('./io/io.ts')).DeviceIo.open(config));
    const device = await Device.open(machine, {
      ...options,
      drivers: io?.board,
      onRejected(reason, rejected) {
        isTurnedAway = rejected.node.host.list().length === 0;
        options.onRejected(reason, rejected);
      },
      async openLinks({ gatewayKey, secret }, own) {
        const password = `${brokerPasswordOf(own, gatewayKey)}.${inviteIdOf(secret)}`;
        const role = { gatewayKey, device: { publicKey: own.publicKey, password } };
        return {
          transports: await Promise.all(links.map((link) => ('kind' in link ? openTransport(link, role) : link))),
          mail: mail && { mailer: await openMailer(mail, own.publicKey), gateway: mail.gateway as string },
        };
      },
    });
    closer.add(device);
    for (const problem of problems) device.node.notice(problem, 'error');
    await io?.attach(device.node);
    const routes = [...nodeRoutes(device.node), ...(io?.routes() ?? []), ...extraRoutes];
    if (hasDisk) closer.add(await serveLocalApi(data, routes, device.node.idempotency));
    closer.add({ close: () => io?.shutDown() });
    await device.start();
    if (process.env.NOTIFY_SOCKET) closer.add((await import('./supervisor.ts')).reportToSystemd(device.node));
    return { device, close: () => closer.close().then(() => (isTurnedAway ? undo() : undefined)) };
  }, undoFailedStart);
}
