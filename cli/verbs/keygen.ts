import { askNewPassphrase } from '../keys/passphrase.ts';
import { print, printJson } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

export const keygen: Verb = (program) =>
  program
    .verb('keygen <file>', 'make an Ed25519 signing key: FILE, and FILE.pub to hand out', 'midge keygen fleet.key')
    .option('--passphrase', 'lock it with a passphrase, asked for or taken from MIDGE_PASSPHRASE')
    .option('--json', 'print the result as JSON')
    .action(async (file: string, { passphrase, json }: { passphrase?: true; json?: true }) => {
      const { checkKeyIsNew, generateKeyFiles } = await import('../keys/key-files.ts');
      const { fingerprintOf } = await import('../../runtime/bundle/signed.ts');
      checkKeyIsNew(file);
      const fingerprint = fingerprintOf(generateKeyFiles(file, passphrase && (await askNewPassphrase(file))));
      if (json) printJson({ privateKey: file, publicKey: `${file}.pub`, fingerprint });
      else print(`Wrote ${file} (keep it secret) and ${file}.pub. The key's fingerprint is ${fingerprint}.`);
    });
