import { filingIn, isReport } from '../../../runtime/features/reports/wire-form.ts';
import { takeFromField } from '../../core/field-messages.ts';
import type { Gateway, GatewayFeature, GatewayOptions } from '../../core/gateway.ts';
import { eraseBefore } from '../../core/retention/erasable-log.ts';
import { checkRetention, Sweeper } from '../../core/retention/sweeper.ts';
import { ReportActions } from './actions.ts';
import { Feed, isAboutFeed } from './feed.ts';
import { reportImportRoutes } from './import-routes.ts';
import { type LogEntry, setsLatestVersion, storedReport } from './records.ts';
import type { Summary } from './report-log.ts';
import { ReportStore } from './report-store.ts';
import { reportRoutes } from './routes.ts';

export interface ReportOptions extends GatewayOptions {
  /** For how many milliseconds reports are kept. The default is for good. */
  readonly keepReports?: number;
}

/** Files the field's reports, answers them, and feeds them to the gateway's own agents. */
export const reportsFeature = {
  name: 'reports',
  async open(gateway: Gateway) {
    const { node, fleet } = gateway;
    const { keepReports }: ReportOptions = gateway.options;
    checkRetention('--keep-reports', keepReports);
    const store = new ReportStore(node, (entry, summary) => publish(gateway, entry, summary));
    const coordinator = new ReportActions(node, fleet, store);
    const feed = new Feed(node, store);
    await store.restore();
    await feed.restore();
    takeFromField(gateway, isReport, (message) => store.file(filingIn(message), message.sender));
    takeFromField(gateway, isAboutFeed, (message) => feed.receive(message));
    const sweeper = new Sweeper(node, 'reports', keepReports, (before) =>
      eraseBefore(store, before, node.services.time.now()),
    );
    return {
      store,
      routes: () => [...reportRoutes(node, store, coordinator), ...reportImportRoutes(node, store)],
      start: () => sweeper.start(),
      close() {
        for (const part of [sweeper, store, feed]) part.close();
      },
    };
  },
} satisfies GatewayFeature;

function publish({ published }: Gateway, entry: LogEntry, summary: Summary): void {
  if (setsLatestVersion(entry)) published.emit(`report.${entry.type}`, storedReport(summary, entry.version));
  else if ('answer' in entry) {
    const { by, text } = entry.answer;
    published.emit(`report.${entry.type}`, { number: summary.number, id: summary.id, by, text });
  }
}
