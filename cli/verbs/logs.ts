import { MidgeError } from '../../runtime/errors.ts';
import type { LogPage } from '../../runtime/node/manager.ts';
import { ApiClient, type ApiOptions, withApiOptions } from '../api-client.ts';
import { formatLog, print, printJson } from '../terminal.ts';
import { type Verb, verb } from '../verb.ts';

export const logs: Verb = (program) =>
  withApiOptions(
    verb(
      program,
      'logs <device-or-agent>',
      'show recent log lines, fetched from the node',
      'midge logs pi-1',
      'midge logs thermostat@pi-1 --follow',
    ).option('-f, --follow', 'go on printing new lines'),
  ).action(async (target: string, options: ApiOptions & { follow?: true }) => {
    const [, name, node] = /^(?:([\w-]+)@)?([\w-]+)$/.exec(target) ?? [];
    if (!node)
      throw new MidgeError('bad-input', `expected a device, or an agent such as thermostat@pi-1, but got "${target}".`);
    const api = new ApiClient(options);
    for (let after = 0, hasMore = true; hasMore || options.follow; ) {
      const page: LogPage = await api.get(`nodes/${node}/logs`, { name, after, follow: options.follow });
      for (const line of page.lines) {
        if (options.json) printJson(line);
        else print(formatLog(line));
      }
      after = page.lines.at(-1)?.number ?? after;
      hasMore = page.hasMore;
    }
  });
