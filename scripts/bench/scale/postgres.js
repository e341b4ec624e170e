import { chmodSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { newDatabase, POSTGRES_READY } from '../../postgres.js';
import { processorMillisecondsOf, scratchFolder } from '../measuring.js';
import { freePort } from '../mosquitto.js';
import { startProgram } from '../processes.js';

/** With its default settings, so each commit is flushed. */
export async function startPostgres() {
  const folder = scratchFolder();
  chmodSync(dirname(folder), 0o711);
  const { command, args, options, url } = newDatabase(folder, await freePort());
  const { pid, printed, stop } = startProgram(args, { command, ...options });
  await printed(POSTGRES_READY);
  const backends = () => readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').trim().split(' ');
  return {
    url,
    processorMilliseconds: () => backends().reduce((sum, backend) => sum + processorMillisecondsOf(backend), 0),
    stop: () => stop('SIGQUIT'),
  };
}
