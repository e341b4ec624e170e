import { type LinkTerms, makeConsoleLink } from '../api/console-link.ts';
import { duration, numberFrom } from '../options/common.ts';
import type { Verb } from './verb.ts';

export const webConsole: Verb = (program) =>
  program
    .verb(
      'console',
      'print an address that signs a browser in to the web console',
      'midge console',
      'MIDGE_TOKEN=$(midge token create wall --allow read) midge console',
    )
    .option('--expires <time>', 'how long it can be opened for, up to a day (default: 15m)', duration)
    .option('--uses <number>', 'how many browsers can open it (default: 1)', numberFrom(1, 1000))
    .apiResult(
      async (api, terms: LinkTerms) => ({ url: await makeConsoleLink(api, terms) }),
      ({ url }) => url,
    );
