import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { launch, scratch } from './command.ts';
import { freePort } from './site.ts';

const VERSIONS = '/usr/lib/postgresql';
const NOBODY = 65_534;

/** Debian's PostgreSQL, on loopback, until the test ends. */
export async function startPostgres() {
  const programs = (existsSync(VERSIONS) ? readdirSync(VERSIONS) : [])
    .map((version) => join(VERSIONS, version, 'bin'))
    .findLast((folder) => existsSync(join(folder, 'initdb')));
  if (!programs) throw new Error('PostgreSQL is missing. Install it with: sudo apt-get install postgresql');
  const [folder, port] = [scratch(), await freePort()];
  // It refuses to run as root.
  const user = { cwd: folder, ...(process.getuid() === 0 && { uid: NOBODY, gid: NOBODY }) };
  chmodSync(folder, 0o777);
  execFileSync(join(programs, 'initdb'), ['-D', 'db', '-U', 'midge', '-A', 'trust', '--no-sync'], {
    ...user,
    stdio: 'ignore',
  });
  const start = async () => {
    const server = launch(join(programs, 'postgres'), ['-D', 'db', '-h', '127.0.0.1', '-p', `${port}`, '-k', ''], user);
    // An immediate shutdown, which unlike `kill -9` takes its other processes with it.
    const crash = () => server.kill('SIGQUIT');
    onTestFinished(crash);
    await server.printed(/ready to accept connections/);
    return { url: `postgres://midge@127.0.0.1:${port}/postgres`, crash, start };
  };
  return start();
}
