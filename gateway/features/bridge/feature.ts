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
  async open(gateway: Gateway): Promise<Partial<Pick<Bridge, 'addresses' | 'start' | 'close'>>> {
    const { bridge: settings, host = LOOPBACK }: BridgeOptions = gateway.options;
    if (!settings) return {};
    const { Bridge } = await import('./bridge.ts');
    return new Bridge(gateway, settings, host).open();
  },
} satisfies GatewayFeature;
