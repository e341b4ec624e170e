import type { AcknowledgedAlert, AcknowledgedPage } from '../../gateway/features/alerts/acknowledged-alerts.ts';
import type { Alert } from '../../gateway/features/alerts/alerts.ts';
import type { ApiClient, ApiOptions } from '../api/client.ts';
import { Follower, type FollowOptions } from '../api/follower.ts';
import { serialNumber } from '../options/common.ts';
import { formatPosition } from '../reports/text.ts';
import { columns, printEach, remark } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

export const alerts: Verb = (program) => {
  const parent = program.verb('alerts', 'list and acknowledge alerts', 'midge alerts --follow', 'midge alerts ack 3');

  parent
    .defaultVerb('list', 'list the alerts that nobody has acknowledged', 'midge alerts --follow')
    .apiOptions()
    .option('-f, --follow', 'go on printing new ones')
    .apiAction(async (api, options: FollowOptions) => {
      const hasAny = await new Follower(options).each(async (query) => {
        const open = await api.get('alerts', query);
        printEach(open, options, describe);
        return open.map(({ number }) => number);
      });
      if (!hasAny && !options.json) remark('There are no alerts.');
    });

  parent
    .verb('ack', 'acknowledge an alert', 'midge alerts ack 3')
    .argument('<number>', 'the alert', serialNumber)
    .apiResult(
      (api, number: number) => api.call('POST', 'alerts/:number/acknowledge', { number }),
      (_, number) => `Acknowledged alert ${number}. To undo that: midge alerts reopen ${number}`,
    );

  parent
    .verb('reopen', 'undo an acknowledgement', 'midge alerts reopen 3')
    .argument('<number>', 'the alert', serialNumber)
    .apiResult(
      (api, number: number) => api.call('POST', 'alerts/:number/reopen', { number }),
      ({ reopenedAs }) => `Reopened as alert ${reopenedAs}.`,
    );

  parent
    .verb('acknowledged', 'list acknowledged alerts, the latest first', 'midge alerts acknowledged')
    .apiAction(listAcknowledged);
};

async function listAcknowledged(api: ApiClient, options: ApiOptions): Promise<void> {
  let page: AcknowledgedPage | undefined;
  do {
    const after: number | undefined = page?.next ?? undefined;
    page = await api.get('alerts/acknowledged', { after, limit: 1000 });
    printEach(page.alerts, options, describeAcknowledged);
  } while (page.next !== null);
  if (page.forgotten > 0) remark(`The ${page.forgotten} before those are no longer kept.`);
  else if (page.alerts.length === 0 && !options.json) remark('No alert has been acknowledged.');
}

function describeAcknowledged(alert: AcknowledgedAlert): string {
  const { acknowledgedBy, acknowledgedAt, reopenedAs } = alert;
  const sequel = reopenedAs === null ? '' : `, reopened as ${reopenedAs}`;
  return `${describe(alert)}  ${columns(`acknowledged by ${acknowledgedBy} at ${acknowledgedAt}${sequel}`)}`;
}

function describe({ number, raisedAt, severity, source, position, text, reports }: Alert): string {
  const about = reports.length > 0 ? `reports ${reports.join(', ')}` : '';
  return columns(number, raisedAt, severity, source, formatPosition(position), JSON.stringify(text), about);
}
