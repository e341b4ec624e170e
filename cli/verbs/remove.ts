import { ApiClient, type ApiOptions } from '../api/client.ts';
import { withApiOptions } from '../options/api.ts';
import { printOne } from '../terminal/output.ts';
import { type Verb, verb } from './verb.ts';

export const remove: Verb = (program) =>
  withApiOptions(
    verb(
      program,
      'remove <device>',
      'take a device out of the fleet, and refuse its key from then on',
      'midge remove pi-1',
    ),
  ).action(async (name: string, options: ApiOptions) => {
    const result = await new ApiClient(options).call('DELETE', 'devices/:name', { name });
    printOne(
      result,
      options,
      () => `Removed ${name}. Messages that were waiting for it have gone back to their senders.`,
    );
  });
