import { print } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

export const passphrase: Verb = (program) =>
  program
    .verb('passphrase <file>', 'lock a private key with a new passphrase', 'midge passphrase fleet.key')
    .addHelpText(
      'after',
      '\nEach is asked for, or taken from MIDGE_PASSPHRASE (the present one) and MIDGE_NEW_PASSPHRASE.',
    )
    .action(async (file: string) => {
      await (await import('../keys/key-files.ts')).relockKey(file);
      print(`${file} is locked with the new passphrase. Copies that were made before are as they were: replace them.`);
    });
