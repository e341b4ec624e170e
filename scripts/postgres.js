import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

const VERSIONS = '/usr/lib/postgresql';
const NOBODY = 65_534;

export const POSTGRES_READY = /ready to accept connections/;

/** Makes a database for Debian's PostgreSQL in an empty folder, and says how to serve it on loopback. */
export function newDatabase(folder, port) {
  const programs = (existsSync(VERSIONS) ? readdirSync(VERSIONS) : [])
    .map((version) => join(VERSIONS, version, 'bin'))
    .findLast((path) => existsSync(join(path, 'initdb')));
  if (!programs) throw new Error('PostgreSQL is missing. Install it with: sudo apt-get install postgresql');
  // It refuses to run as root.
  const options = { cwd: folder, ...(process.getuid() === 0 && { uid: NOBODY, gid: NOBODY }) };
  chmodSync(folder, 0o777);
  execFileSync(join(programs, 'initdb'), ['-D', 'db', '-U', 'midge', '-A', 'trust', '--no-sync'], {
    ...options,
    stdio: 'ignore',
  });
  return {
    command: join(programs, 'postgres'),
    args: ['-D', 'db', '-h', '127.0.0.1', '-p', `${port}`, '-k', ''],
    options,
    url: `postgres://midge@127.0.0.1:${port}/postgres`,
  };
}
