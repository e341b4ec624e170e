import { parseDuration } from '../../runtime/base/units.ts';
import { ApiClient, type ApiOptions } from '../api/client.ts';
import { type LinkTerms, makeConsoleLink } from '../api/console-link.ts';
import { withApiOptions } from '../options/api.ts';
import { numberFrom, parsedBy } from '../options/common.ts';
import { printOne } from '../terminal/output.ts';
import { type Verb, verb } from './verb.ts';

export const webConsole: Verb = (program) =>
  withApiOptions(
    verb(
      program,
      'console',
      'print an address that signs a browser in to the web console',
      'midge console',
      'MIDGE_TOKEN=$(midge token create wall --allow read) midge console',
    )
      .option('--expires <time>', 'how long it can be opened for, up to a day (default: 15m)', parsedBy(parseDuration))
      .option('--uses <number>', 'how many browsers can open it (default: 1)', numberFrom(1, 1000)),
  ).action(async (options: ApiOptions & LinkTerms) => {
    const url = await makeConsoleLink(new ApiClient(options), options);
    printOne({ url }, options, () => url);
  });
