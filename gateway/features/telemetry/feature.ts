import { nodeOf } from '../../../runtime/acl/address.ts';
import { batchIn, isTelemetry } from '../../../runtime/features/telemetry/wire-form.ts';
import { takeFromField } from '../../core/field-messages.ts';
import type { Gateway, GatewayFeature, GatewayOptions } from '../../core/gateway.ts';
import { checkRetention, Sweeper } from '../../core/retention/sweeper.ts';
import { TelemetryArchive } from './archive.ts';
import { telemetryRoutes } from './routes.ts';

export interface TelemetryOptions extends GatewayOptions {
  /** For how many milliseconds samples are kept. The default is 30 days. */
  readonly keepTelemetry?: number;
}

/** Stores the samples of the fleet's inputs. */
export const telemetryFeature = {
  name: 'telemetry',
  async open(gateway: Gateway) {
    const { node } = gateway;
    const { keepTelemetry }: TelemetryOptions = gateway.options;
    checkRetention('--keep-telemetry', keepTelemetry);
    const archive = new TelemetryArchive(node, keepTelemetry);
    await archive.restore();
    takeFromField(gateway, isTelemetry, (message) => archive.add(nodeOf(message.sender), batchIn(message)));
    const sweeper = new Sweeper(node, 'telemetry', archive.retention, (before) => archive.eraseBefore(before));
    return {
      archive,
      routes: () => telemetryRoutes(node, archive),
      start: () => sweeper.start(),
      close: () => sweeper.close(),
    };
  },
} satisfies GatewayFeature;
