import { print, printJson } from '../terminal.ts';
import { type Verb, verb } from '../verb.ts';

export const keygen: Verb = (program) =>
  verb(
    program,
    'keygen <file>',
    'make an Ed25519 signing key: FILE, and FILE.pub to hand out',
    'midge keygen fleet.key',
  )
    .option('--json', 'print the result as JSON')
    .action(async (file: string, { json }: { json?: true }) => {
      const [{ generateKeyFiles }, { fingerprintOf }] = await Promise.all([
        import('../keys.ts'),
        import('../../runtime/bundle/bundle.ts'),
      ]);
      const fingerprint = fingerprintOf(generateKeyFiles(file));
      if (json) printJson({ privateKey: file, publicKey: `${file}.pub`, fingerprint });
      else print(`Wrote ${file} (keep it secret) and ${file}.pub. The key's fingerprint is ${fingerprint}.`);
    });
