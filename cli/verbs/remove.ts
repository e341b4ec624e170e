import type { Verb } from './verb.ts';

export const remove: Verb = (program) =>
  program
    .verb('remove <device>', 'take a device out of the fleet, and refuse its key from then on', 'midge remove pi-1')
    .apiResult(
      (api, name: string) => api.call('DELETE', 'devices/:name', { name }),
      (_, name) => `Removed ${name}. Messages that were waiting for it have gone back to their senders.`,
    );
