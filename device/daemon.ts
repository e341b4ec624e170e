import type { Engine } from '../runtime/engine/engine.ts';
import { brokerPasswordOf, inviteIdOf } from '../runtime/link/join-token.ts';
import type { Transport } from '../runtime/link/transport.ts';
import { operatorRoutes, type Route } from '../runtime/node/api.ts';
import { Closer } from '../runtime/nodejs/closer.ts';
import { type LinkAddress, openTransport } from '../runtime/nodejs/links.ts';
import { openMachine } from '../runtime/nodejs/machine.ts';
import { keyPairFrom } from '../runtime/nodejs/x25519.ts';
import { Device, type DeviceOptions } from './device.ts';
import { serveLocalApi } from './local-api.ts';

export interface DaemonOptions extends Omit<DeviceOptions, 'transports'> {
  readonly data: string;
  /** In order of preference. */
  readonly links: readonly (LinkAddress | Transport)[];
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
  const { data, links, engine, extraRoutes = [] } = options;
  return Closer.guarding(async (closer) => {
    const machine = { ...(await openMachine(data, engine)), keyPairFrom };
    closer.add(machine.store);
    const device = await Device.open(machine, {
      ...options,
      transports({ gatewayKey, secret }, own) {
        const password = `${brokerPasswordOf(own, gatewayKey)}.${inviteIdOf(secret)}`;
        const role = { gatewayKey, device: { publicKey: own.publicKey, password } };
        return Promise.all(links.map((link) => ('kind' in link ? openTransport(link, role) : link)));
      },
    });
    closer.add(device);
    closer.add(await serveLocalApi(data, [...operatorRoutes(device.node), ...extraRoutes]));
    await device.start();
    return { device, close: () => closer.close() };
  });
}
