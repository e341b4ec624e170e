import type { ApiOptions } from '../api/client.ts';
import { numberFrom, wholeNumber } from '../options/common.ts';
import { printList } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

export const audit: Verb = (program) =>
  program
    .verb('audit', 'show who deployed, revoked or commanded what, and how it ended', 'midge audit --limit 200')
    .option('--limit <number>', 'how many entries', numberFrom(1, 10_000), 50)
    .option('--after <number>', 'start after this entry (default: show the latest)', wholeNumber)
    .apiAction(async (api, options: ApiOptions & { limit: number; after?: number }) => {
      const entries = await api.get('audit', { after: options.after, limit: options.limit });
      printList(entries, options, {
        header: ['#', 'TIME', 'WHO', 'WHAT => HOW IT ENDED'],
        row: ({ number, time, who, action, subject, outcome }) => [
          number,
          time,
          who,
          `${action} ${subject} => ${outcome}`,
        ],
        ifNone: 'There are no entries.',
      });
    });
