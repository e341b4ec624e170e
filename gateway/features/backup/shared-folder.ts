import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { KiB } from '../../../runtime/base/units.ts';
import { readText, writeFile } from '../../../runtime/platform/node/files.ts';

/* The folder of a gateway on PostgreSQL is marked as such, with the id of the last gateway that used it. */

const MARK = 'uses-database';

export const markAsShared = (folder: string, gateway = ''): void =>
  writeFile(join(folder, MARK), gateway, { mode: 0o600 });

export const lastUserOf = (folder: string): string | undefined =>
  existsSync(join(folder, MARK)) ? readText(join(folder, MARK), KiB) : undefined;

export function checkIsNotShared(folder: string): void {
  if (lastUserOf(folder) === undefined) return;
  throw new MidgeError(
    'conflict',
    `the fleet of ${folder} is in PostgreSQL. Add --store, or choose another --data folder.`,
  );
}
