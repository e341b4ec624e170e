import { crc32 } from 'node:zlib';
import { open, type RootDatabase } from 'lmdb';
import { isVital } from '../store/damage.ts';
import type { Write } from '../store/store.ts';

/*
 * A row's key in the file is PARTITION/KEY. Its value ends in two checksums: half the CRC-32 of the key, by which a
 * damaged row can still be named, and the CRC-32 of both. A vital row has a copy at ~PARTITION/KEY, on another page.
 * Format 1 had PARTITION:KEY and no checksums.
 */

export type Rows = RootDatabase<Uint8Array, Buffer>;

const CHECK_BYTES = 6;
const KEY = /^(~?)([\w-]+)([/:])(.*)$/s;

export const keyOf = (partition: string, key: string): Buffer => Buffer.from(`${partition}/${key}`, 'latin1');
export const copyKeyOf = (partition: string, key: string): Buffer => keyOf(`~${partition}`, key);

/** A later format, where 0.1.0 looks for its own, so that it refuses the folder and does not take it for a new one. */
const FORMAT_MARK = { key: ':format', value: Uint8Array.of(2) };

export const isFormatMark = (key: Buffer, value: Buffer): boolean =>
  value[0] !== 1 && key.toString('latin1').endsWith(FORMAT_MARK.key) && parseKey(key)?.isFormatOne === true;

export function parseKey(
  bytes: Buffer,
): { partition: string; key: string; isCopy: boolean; isFormatOne: boolean } | undefined {
  const [, copy, partition, separator, key = ''] = KEY.exec(bytes.toString('latin1')) ?? [];
  return partition ? { partition, key, isCopy: copy === '~', isFormatOne: separator === ':' } : undefined;
}

export function seal(key: Buffer, value: Uint8Array): Buffer {
  const sealed = Buffer.allocUnsafe(value.length + CHECK_BYTES);
  const ofKey = crc32(key);
  sealed.set(value);
  sealed.writeUInt16LE(ofKey & 0xffff, value.length);
  sealed.writeUInt32LE(crc32(sealed.subarray(0, -4), ofKey), value.length + 2);
  return sealed;
}

/** Nothing if it is damaged. */
export function unseal(key: Buffer, sealed: Uint8Array): Buffer | undefined {
  const bytes = Buffer.from(sealed.buffer, sealed.byteOffset, sealed.length);
  const isIntact =
    bytes.length >= CHECK_BYTES && bytes.readUInt32LE(bytes.length - 4) === crc32(bytes.subarray(0, -4), crc32(key));
  return isIntact ? bytes.subarray(0, -CHECK_BYTES) : undefined;
}

export const isKeyIntact = (key: Buffer, sealed: Buffer): boolean =>
  sealed.length >= CHECK_BYTES && sealed.readUInt16LE(sealed.length - CHECK_BYTES) === (crc32(key) & 0xffff);

/** Within a batch or a transaction. */
export function writeRow(rows: Rows, partition: string, [key, value]: Write): void {
  const write = (place: Buffer): void => void (value ? rows.put(place, seal(place, value)) : rows.remove(place));
  write(keyOf(partition, key));
  if (isVital(key)) write(copyKeyOf(partition, key));
  if (key === 'format') void rows.put(Buffer.from(partition + FORMAT_MARK.key), FORMAT_MARK.value);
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
