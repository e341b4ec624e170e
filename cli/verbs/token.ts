import { quote, refuse, suggest } from '../../runtime/base/errors.ts';
import { ACTIONS, formatLabels } from '../../runtime/node/api/caller.ts';
import type { ApiOptions } from '../api/client.ts';
import { collect, commaList, duration } from '../options/common.ts';
import { print, printJson, printList, remark } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

interface CreateOptions extends ApiOptions {
  readonly allow: string[];
  readonly label?: string[];
  readonly expires?: number;
}

export const token: Verb = (program) => {
  const parent = program.verb(
    'token',
    'make, list and revoke named API tokens',
    'midge token create ci --allow deploy',
  );

  parent
    .verb(
      'create <name>',
      'make a token, and print it once',
      'midge token create ci --allow deploy,read --label site=north',
    )
    .requiredOption('--allow <actions>', `any of ${ACTIONS.join(', ')}`, commaList)
    .option('--label <key=value>', 'limit it to devices with this label; may be repeated', collect)
    .option('--expires <time>', 'how long it is good for (default: until it is revoked)', duration)
    .apiAction(async (api, name: string, options: CreateOptions) => {
      const { allow, label: labels, expires } = options;
      const actions = allow.map(
        (given) =>
          ACTIONS.find((action) => action === given) ??
          refuse(`${quote(given)} is not an action. ${suggest(given, ACTIONS)}`),
      );
      const made = await api.call('POST', 'tokens', { name, actions, labels, expires });
      if (options.json) return printJson(made);
      remark('Its holder sets MIDGE_TOKEN to this. It cannot be shown again.');
      print(made.token);
    });

  parent
    .verb('list', 'show the tokens, without their secrets', 'midge token list')
    .apiAction(async (api, options: ApiOptions) => {
      printList(await api.get('tokens'), options, {
        header: ['NAME', 'ALLOWS', 'DEVICES', 'EXPIRES'],
        row: ({ name, actions, labels, expiresAt }) => [
          name,
          actions.join(','),
          formatLabels(labels) || 'all',
          expiresAt === null ? 'never' : new Date(expiresAt).toISOString(),
        ],
        ifNone: 'There are no named tokens. Make one with `midge token create`.',
      });
    });

  parent.verb('revoke <name>', 'refuse a token from now on', 'midge token revoke ci').apiResult(
    (api, name: string) => api.call('DELETE', 'tokens/:name', { name }),
    (_, name) => `Revoked ${name}.`,
  );
};
