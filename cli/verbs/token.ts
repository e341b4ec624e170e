import { quote, refuse, suggest } from '../../runtime/base/errors.ts';
import { parseDuration } from '../../runtime/base/units.ts';
import { ACTIONS, formatLabels } from '../../runtime/node/api/caller.ts';
import { ApiClient, type ApiOptions } from '../api/client.ts';
import { withApiOptions } from '../options/api.ts';
import { collect, commaList, parsedBy } from '../options/common.ts';
import { print, printJson, printList, printOne, remark } from '../terminal/output.ts';
import { type Verb, verb } from './verb.ts';

interface CreateOptions extends ApiOptions {
  readonly allow: string[];
  readonly label?: string[];
  readonly expires?: number;
}

export const token: Verb = (program) => {
  const parent = verb(
    program,
    'token',
    'make, list and revoke named API tokens',
    'midge token create ci --allow deploy',
  );

  withApiOptions(
    verb(
      parent,
      'create <name>',
      'make a token, and print it once',
      'midge token create ci --allow deploy,read --label site=north',
    )
      .requiredOption('--allow <actions>', `any of ${ACTIONS.join(', ')}`, commaList)
      .option('--label <key=value>', 'limit it to devices with this label; may be repeated', collect)
      .option('--expires <time>', 'how long it is good for (default: until it is revoked)', parsedBy(parseDuration)),
  ).action(async (name: string, options: CreateOptions) => {
    const { allow, label: labels, expires } = options;
    const actions = allow.map(
      (given) =>
        ACTIONS.find((action) => action === given) ??
        refuse(`${quote(given)} is not an action. ${suggest(given, ACTIONS)}`),
    );
    const made = await new ApiClient(options).call('POST', 'tokens', { name, actions, labels, expires });
    if (options.json) return printJson(made);
    remark('Its holder sets MIDGE_TOKEN to this. It cannot be shown again.');
    print(made.token);
  });

  withApiOptions(verb(parent, 'list', 'show the tokens, without their secrets', 'midge token list')).action(
    async (options: ApiOptions) => {
      const tokens = await new ApiClient(options).get('tokens');
      printList(tokens, options, {
        header: ['NAME', 'ALLOWS', 'DEVICES', 'EXPIRES'],
        row: ({ name, actions, labels, expiresAt }) => [
          name,
          actions.join(','),
          formatLabels(labels) || 'all',
          expiresAt === null ? 'never' : new Date(expiresAt).toISOString(),
        ],
        ifNone: 'There are no named tokens. Make one with `midge token create`.',
      });
    },
  );

  withApiOptions(verb(parent, 'revoke <name>', 'refuse a token from now on', 'midge token revoke ci')).action(
    async (name: string, options: ApiOptions) => {
      const result = await new ApiClient(options).call('DELETE', 'tokens/:name', { name });
      printOne(result, options, () => `Revoked ${name}.`);
    },
  );
};
