import { onTestFinished } from 'vitest';
import { newDatabase, POSTGRES_READY } from '../../scripts/postgres.js';
import { launch, scratch } from './command.ts';
import { freePort } from './site.ts';

/** Debian's PostgreSQL, on loopback, until the test ends. */
export async function startPostgres() {
  const { command, args, options, url } = newDatabase(scratch(), await freePort());
  const start = async () => {
    const server = launch(command, args, options);
    // An immediate shutdown, which unlike `kill -9` takes its other processes with it.
    const crash = () => server.kill('SIGQUIT');
    onTestFinished(crash);
    await server.printed(POSTGRES_READY);
    return { url, crash, start };
  };
  return start();
}
