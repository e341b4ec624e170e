import { existsSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { decodeStored, encodeCbor } from '../../encoding/cbor.ts';
import type { Row } from '../../store/store.ts';
import { seal, unseal } from './checksums.ts';
import { writeFile } from './files.ts';

/* What a device needs to reach its gateway, in a file of its own, for the day that its store is beyond use. */

export const SPARE = { partition: 'device', keys: ['identity', 'trust'] };

const NAME = 'midge.spare';

/** None if the file is missing or damaged. */
export function readSpareRows(folder: string): Row[] {
  const path = join(folder, NAME);
  const bytes = existsSync(path) ? unseal(Buffer.from(NAME), readFileSync(path)) : undefined;
  return bytes ? decodeStored<Row[]>(bytes) : [];
}

export function keepSpareRows(folder: string, rows: readonly Row[]): void {
  const path = join(folder, NAME);
  const sealed = seal(Buffer.from(NAME), encodeCbor(rows));
  if (rows.length === 0 || (existsSync(path) && sealed.equals(readFileSync(path)))) return;
  writeFile(`${path}.new`, sealed, { mode: 0o600, flush: true });
  renameSync(`${path}.new`, path);
}
