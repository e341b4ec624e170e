import type { Gateway, GatewayFeature, GatewayOptions } from '../../core/gateway.ts';
import { LOOPBACK } from '../../core/sessions/links.ts';
import type { Bridge } from './bridge.ts';
import type { BridgeSettings } from './settings.ts';

export interface BridgeOptions extends GatewayOptions {
  readonly bridge?: BridgeSettings;
  /** The address that the gateway listens on. */
  readonly host?: string;
}

/** Connects the fleet to other platforms. Its code is loaded only if it has settings. */
export const bridgeFeature = {
  name: 'bridge',
  async open(gateway: Gateway): Promise<Partial<Bridge>> {
    const { bridge: settings, host = LOOPBACK }: BridgeOptions = gateway.options;
    return settings ? (await import('./bridge.ts')).openBridge(gateway, settings, host) : {};
  },
} satisfies GatewayFeature;
