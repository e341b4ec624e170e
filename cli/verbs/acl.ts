import { Option } from 'commander';
import type { FormName } from '../acl/message-forms.ts';
import type { Verb } from './verb.ts';

const FORMS: readonly FormName[] = ['json', 'cbor', 'fipa-string', 'fipa-xml', 'fipa-bits', 'kqml', 'fipa-http'];

const formOption = (flags: string, description: string): Option =>
  new Option(flags, description).choices(FORMS).makeOptionMandatory();

export const acl: Verb = (program) =>
  program
    .verb(
      'acl',
      'convert a message from one form to another, standard input to standard output',
      'midge acl --from json --to cbor < request.json > request.cbor',
      'midge acl --from fipa-http --to json < captured-request.http',
    )
    .addOption(formOption('--from <form>', 'the form of the input'))
    .addOption(formOption('--to <form>', 'the form of the output'))
    .action(async ({ from, to }: { from: FormName; to: FormName }) => {
      const { convertStandardInput } = await import('../acl/message-forms.ts');
      process.stdout.write(await convertStandardInput(from, to));
    });
