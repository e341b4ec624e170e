import type { Alert } from '../../gateway/reports/alerts.ts';
import { ApiClient, type ApiOptions } from '../api-client.ts';
import { withApiOptions } from '../api-options.ts';
import { Follower, type FollowOptions } from '../following.ts';
import { serialNumber } from '../options.ts';
import { formatPosition } from '../report-text.ts';
import { columns, printEach, printOne, remark } from '../terminal.ts';
import { defaultVerb, type Verb, verb } from '../verb.ts';

export const alerts: Verb = (program) => {
  const parent = verb(program, 'alerts', 'list and acknowledge alerts', 'midge alerts --follow', 'midge alerts ack 3');

  withApiOptions(defaultVerb(parent, 'list', 'list the alerts that nobody has acknowledged', 'midge alerts --follow'))
    .option('-f, --follow', 'go on printing new ones')
    .action(async (options: FollowOptions) => {
      const hasAny = await new Follower(options).each<Alert[]>('alerts', {}, (open) => {
        printEach(open, options, describe);
        return open.map(({ number }) => number);
      });
      if (!hasAny && !options.json) remark('There are no alerts.');
    });

  withApiOptions(verb(parent, 'ack', 'acknowledge an alert, which removes it', 'midge alerts ack 3'))
    .argument('<number>', 'the alert', serialNumber)
    .action(async (number: number, options: ApiOptions) => {
      const alert = await new ApiClient(options).call<Alert>('POST', `alerts/${number}/acknowledge`);
      printOne(alert, options, () => `Acknowledged alert ${number}.`);
    });
};

function describe({ number, raisedAt, severity, source, position, text, reports }: Alert): string {
  const about = reports.length > 0 ? `reports ${reports.join(', ')}` : '';
  return columns(number, raisedAt, severity, source, formatPosition(position), JSON.stringify(text), about);
}
