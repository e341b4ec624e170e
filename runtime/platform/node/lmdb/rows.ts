import { open, type RootDatabase } from 'lmdb';
import { isVital } from '../../../store/damage.ts';
import type { Write } from '../../../store/store.ts';
import { seal } from './checksums.ts';

/*
 * A row's key in the file is PARTITION/KEY, and its value is sealed with checksums. A twice-kept row has a copy at
 * ~PARTITION/KEY, on another page. Format 1 had PARTITION:KEY and no checksums.
 */

export type Rows = RootDatabase<Uint8Array, Buffer>;

const KEY = /^(~?)([\w-]+)([/:])(.*)$/s;

export const keyOf = (partition: string, key: string): Buffer => Buffer.from(`${partition}/${key}`, 'latin1');
export const copyKeyOf = (partition: string, key: string): Buffer => keyOf(`~${partition}`, key);

/** Stored where 0.1.0 looks for its format, so that it refuses the folder and does not take it for an empty one. */
const FORMAT_MARK = Uint8Array.of(2);

export const isFormatMark = (key: Buffer, value: Buffer): boolean =>
  value[0] !== 1 && /^[\w-]+:format$/.test(key.toString('latin1'));

export function parseKey(
  bytes: Buffer,
): { partition: string; key: string; isCopy: boolean; isFormatOne: boolean } | undefined {
  const [, copy, partition, separator, key = ''] = KEY.exec(bytes.toString('latin1')) ?? [];
  return partition ? { partition, key, isCopy: copy === '~', isFormatOne: separator === ':' } : undefined;
}

/** Within a batch or a transaction. */
export function writeRow(rows: Rows, partition: string, [key, value]: Write): void {
  const write = (place: Buffer): void => void (value ? rows.put(place, seal(place, value)) : rows.remove(place));
  write(keyOf(partition, key));
  if (isVital(key)) write(copyKeyOf(partition, key));
  if (key === 'format') void rows.put(Buffer.from(`${partition}:format`), FORMAT_MARK);
}

export function openRows(path: string): Rows {
  const options = {
    encoding: 'binary',
    keyEncoding: 'binary',
    permissionsMode: 0o600,
    // By default a commit resolves before it is on disk.
    overlappingSync: false,
    // The journal has already grouped the writes, and this would leave a promise that nobody can catch.
    eventTurnBatching: false,
  } as const;
  return open(path, options);
}
