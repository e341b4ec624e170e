import { MidgeError } from '../runtime/base/errors.ts';
import { muteCommitErrors, tuneV8For } from './process-settings.ts';
import { createProgram } from './program.ts';
import { remark } from './terminal/output.ts';
import { endWithOutput } from './terminal/signals.ts';

endWithOutput();
muteCommitErrors();

try {
  await createProgram()
    .hook('preSubcommand', (_, verb) => tuneV8For(verb.name()))
    .parseAsync();
} catch (error) {
  if (!(error instanceof MidgeError)) throw error;
  remark(`error: ${error.message}`);
  process.exitCode = 1;
}
// An agent's timers must not keep a finished command alive, but its output must get out first.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
