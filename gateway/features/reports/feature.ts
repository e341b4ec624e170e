import { filingIn, isReport } from '../../../runtime/features/reports/wire-form.ts';
import { takeFromField } from '../../core/field-messages.ts';
import type { Gateway, GatewayFeature, GatewayOptions } from '../../core/gateway.ts';
import { eraseBefore } from '../../core/retention/erasable-log.ts';
import { checkRetention, Sweeper } from '../../core/retention/sweeper.ts';
import { ReportActions } from './actions.ts';
import { ReportStore } from './report-store.ts';
import { reportRoutes } from './routes.ts';
import { isAboutSubscription, Subscriptions } from './subscriptions.ts';

export interface ReportOptions extends GatewayOptions {
  /** For how many milliseconds reports are kept. The default is for good. */
  readonly keepReports?: number;
}

/** Files the field's reports, answers them, and passes them to the gateway's own agents that subscribe. */
export const reportsFeature = {
  name: 'reports',
  async open(gateway: Gateway) {
    const { node, fleet } = gateway;
    const { keepReports }: ReportOptions = gateway.options;
    checkRetention('--keep-reports', keepReports);
    const store = new ReportStore(node, gateway.published);
    const subscriptions = new Subscriptions(node, store);
    await store.restore();
    await subscriptions.restore();
    takeFromField(gateway, isReport, (message) => store.file(filingIn(message), message.sender));
    takeFromField(gateway, isAboutSubscription, (message) => subscriptions.receive(message));
    const sweeper = new Sweeper(node, 'reports', keepReports, (before) =>
      eraseBefore(store, before, node.services.time.now()),
    );
    return {
      store,
      routes: () => reportRoutes(node, store, new ReportActions(node, fleet, store)),
      start: () => sweeper.start(),
      close() {
        for (const part of [sweeper, store, subscriptions]) part.close();
      },
    };
  },
} satisfies GatewayFeature;
