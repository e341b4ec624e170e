import { refuse } from '../../runtime/base/errors.ts';
import type { ApiOptions } from '../api/client.ts';
import { logLines } from '../api/log-lines.ts';
import { formatLog, printOne } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

export const logs: Verb = (program) =>
  program
    .verb(
      'logs <device-or-agent>',
      'show recent log lines, fetched from the node',
      'midge logs pi-1',
      'midge logs thermostat@pi-1 --follow',
    )
    .option('-f, --follow', 'go on printing new lines')
    .apiAction(async (api, target: string, options: ApiOptions & { follow?: true }) => {
      const [, name, node] = /^(?:([\w-]+)@)?([\w-]+)$/.exec(target) ?? [];
      if (!node) refuse(`expected a device, or an agent such as thermostat@pi-1, but got "${target}".`);
      for await (const line of logLines(api, node, { name, follow: options.follow })) {
        printOne(line, options, formatLog);
      }
    });
