import { nodeOf } from '../../../runtime/acl/address.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { isReport } from '../../../runtime/features/reports/wire-form.ts';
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

/** A report's ontology is its kind, which may be any word. */
const isBatch = (message: Message): boolean => isTelemetry(message) && !isReport(message);

/** Stores the samples of the fleet's inputs. */
export const telemetryFeature = {
  name: 'telemetry',
  async open(gateway: Gateway) {
    const { node } = gateway;
    const { keepTelemetry }: TelemetryOptions = gateway.options;
    checkRetention('--keep-telemetry', keepTelemetry);
    const archive = new TelemetryArchive(node, keepTelemetry);
    await archive.restore();
    takeFromField(gateway, isBatch, (message) => archive.add(nodeOf(message.sender), batchIn(message)));
    const sweeper = new Sweeper(node, 'telemetry', archive.retention, (before) => archive.eraseBefore(before));
    return {
      archive,
      routes: () => telemetryRoutes(node, archive),
      start: () => sweeper.start(),
      close: () => sweeper.close(),
    };
  },
} satisfies GatewayFeature;
