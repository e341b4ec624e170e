import { readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { MidgeError, quote } from '../../../runtime/base/errors.ts';
import { MiB } from '../../../runtime/base/units.ts';
import { makePrivateFolder, readBytes, writeFile } from '../../../runtime/platform/node/files.ts';
import type { Row } from '../../../runtime/store/store.ts';

/* The secrets that a gateway keeps as files beside its store, such as the owner's API token. */

/** The partition that holds these files in PostgreSQL. */
export const FILES_PARTITION = 'files';

/** The signing key that `--field` makes is the owner's and not the gateway's: no backup or database gets it. */
const NOT_SECRETS = /^(midge\.(mdb|guard)|sleepers\.tmp|api-url|uses-database|fleet\.key)/;
const PLAIN_PATH = /^\w[\w.-]*(\/\w[\w.-]*)*$/;

export function readFolderFiles(folder: string): Row[] {
  const isSecret = (path: string): boolean => {
    const entry =
      PLAIN_PATH.test(path) && !NOT_SECRETS.test(path) && statSync(join(folder, path), { throwIfNoEntry: false });
    return entry ? entry.isFile() && entry.size <= MiB : false;
  };
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter(isSecret)
    .map((path) => [path, readBytes(join(folder, path), MiB)]);
}

export function writeFolderFiles(folder: string, files: readonly Row[]): void {
  const strange = files.find(([path]) => !PLAIN_PATH.test(path) || NOT_SECRETS.test(path));
  if (strange) throw new MidgeError('bad-input', `${quote(strange[0])} is not a file of a gateway's.`);
  for (const [path, contents] of files) {
    makePrivateFolder(dirname(join(folder, path)));
    writeFile(join(folder, path), contents, { mode: 0o600 });
  }
}
