import { Command } from 'commander';
import packageJson from '../package.json' with { type: 'json' };
import { MidgeError } from '../runtime/errors.ts';
import { remark } from './terminal.ts';
import { acl } from './verbs/acl.ts';
import { build } from './verbs/build.ts';
import { keygen } from './verbs/keygen.ts';
import { create } from './verbs/new.ts';
import { run } from './verbs/run.ts';
import { verify } from './verbs/verify.ts';

const program = new Command('midge')
  .description('Small signed JavaScript agents on constrained devices behind bad links.')
  .version(packageJson.version)
  .addHelpText('after', '\nExample:\n  midge demo');
for (const addVerb of [create, keygen, build, verify, run, acl]) addVerb(program);

// A reader such as `head` may close the pipe before the output ends.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof MidgeError)) throw error;
  remark(`error: ${error.message}`);
  process.exitCode = 1;
}
// An agent's timers must not keep a finished command alive, but its output must get out first.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
