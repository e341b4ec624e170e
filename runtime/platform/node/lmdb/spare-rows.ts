import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { decodeStored, encodeCbor } from '../../../encoding/cbor.ts';
import { SPARE_KEYS } from '../../../store/damage.ts';
import type { Row } from '../../../store/store.ts';
import { replacePrivateFile } from '../files.ts';
import { seal, unseal } from './checksums.ts';

/* What a device needs to reach its gateway, in a file of its own, in case its store is damaged beyond repair. */

export const SPARE = { partition: 'device', keys: SPARE_KEYS };

const NAME = 'midge.spare';

/** Empty if the file is missing or damaged. */
export function readSpareRows(folder: string): Row[] {
  const path = join(folder, NAME);
  const bytes = existsSync(path) ? unseal(Buffer.from(NAME), readFileSync(path)) : undefined;
  return bytes ? decodeStored<Row[]>(bytes) : [];
}

export function keepSpareRows(folder: string, rows: readonly Row[]): void {
  const path = join(folder, NAME);
  const sealed = seal(Buffer.from(NAME), encodeCbor(rows));
  if (rows.length === 0 || (existsSync(path) && sealed.equals(readFileSync(path)))) return;
  replacePrivateFile(path, sealed);
}
