import { MidgeError } from '../runtime/errors.ts';
import { createProgram } from './program.ts';
import { remark } from './terminal.ts';

// A reader such as `head` may close the pipe before the output ends.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

try {
  await createProgram().parseAsync();
} catch (error) {
  if (!(error instanceof MidgeError)) throw error;
  remark(`error: ${error.message}`);
  process.exitCode = 1;
}
// An agent's timers must not keep a finished command alive, but its output must get out first.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
