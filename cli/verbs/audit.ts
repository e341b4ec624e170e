import { ApiClient, type ApiOptions } from '../api/client.ts';
import { withApiOptions } from '../options/api.ts';
import { numberFrom } from '../options/common.ts';
import { printList } from '../terminal/output.ts';
import { type Verb, verb } from './verb.ts';

export const audit: Verb = (program) =>
  withApiOptions(
    verb(program, 'audit', 'show who deployed, revoked or commanded what, and how it ended', 'midge audit --limit 200')
      .option('--limit <number>', 'how many entries', numberFrom(1, 10_000), 50)
      .option(
        '--after <number>',
        'start after this entry (default: show the latest)',
        numberFrom(0, Number.MAX_SAFE_INTEGER),
      ),
  ).action(async (options: ApiOptions & { limit: number; after?: number }) => {
    const { after, limit } = options;
    const entries = await new ApiClient(options).get('audit', { after, limit });
    printList(entries, options, {
      header: ['#', 'TIME', 'WHO', 'WHAT => HOW IT ENDED'],
      row: ({ number, time, who, action, subject, outcome }) => [
        String(number),
        time,
        who,
        `${action} ${subject} => ${outcome}`,
      ],
      ifNone: 'There are no entries.',
    });
  });
