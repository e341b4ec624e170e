import { commaList, counterOption, keyOption } from '../options/common.ts';
import type { MidgeCommand, Verb } from './verb.ts';

const actions = (): Promise<typeof import('../trust/actions.ts')> => import('../trust/actions.ts');

const FILE_OPTION = ['--file <file>', 'work on this trust file, with no gateway and no network'] as const;

export const trust: Verb = (program) => {
  const parent = program.verb('trust', 'manage whose code the fleet runs', 'midge trust list');
  const signed = (command: MidgeCommand): MidgeCommand =>
    command
      .addOption(keyOption("the fleet's root key").makeOptionMandatory())
      .option(...FILE_OPTION)
      .apiOptions();

  signed(
    parent
      .verb(
        'add <key.pub>',
        'let a key publish some apps, or change what it may',
        "midge trust add ci.key.pub --apps 'sitrep,pump-*' --grants 'ui,io:read:*' --key fleet.key",
      )
      .requiredOption('--apps <patterns>', 'the app names that it may use, with * for any text', commaList)
      .option('--grants <patterns>', 'the grants that its apps may ask for (default: none)', commaList)
      .option('--name <name>', "what to call it (default: from the file's name)"),
  ).action(async (file, options) => (await actions()).add(file, options));

  signed(
    parent.verb(
      'revoke <key-or-bundle>',
      'revoke a key, by name, fingerprint or file, or one bundle; its agents stop and keep their state',
      'midge trust revoke ci --key fleet.key',
      'midge trust revoke pump-1.4.0.midge --key fleet.key',
    ),
  ).action(async (subject, options) => (await actions()).revoke(subject, options));

  signed(
    parent.verb(
      'rotate <old> <new>',
      "put a new key in an old one's place; what the old one signed runs until you revoke it",
      'midge trust rotate ci ci-2.key.pub --key fleet.key',
      'midge trust rotate root fleet-2.key --key fleet.key',
    ),
  ).action(async (old, replacement, options) => (await actions()).rotate(old, replacement, options));

  parent
    .verb('list', 'show the trust list', 'midge trust list')
    .option(...FILE_OPTION)
    .apiOptions()
    .action(async (options) => (await actions()).list(options));

  parent
    .verb(
      'pull <file>',
      "copy the gateway's lists to a file, to sign the next elsewhere",
      'midge trust pull fleet.trust',
    )
    .apiOptions()
    .action(async (file, options) => (await actions()).pull(file, options));

  parent
    .verb('push <file>', 'hand lists that were signed elsewhere to the gateway', 'midge trust push fleet.trust')
    .apiOptions()
    .action(async (file, options) => (await actions()).push(file, options));

  parent
    .verb(
      'rollback <from.midge> <to.midge>',
      'sign a rollback order with no network, for `midge deploy --order`',
      'midge trust rollback pump-2.0.0.midge pump-1.4.0.midge --key ci.key --out back.order',
    )
    .addOption(keyOption().makeOptionMandatory())
    .addOption(counterOption())
    .requiredOption('--out <file>', 'where the order goes')
    .action(async (from, to, options) => (await actions()).rollback(from, to, options));
};
