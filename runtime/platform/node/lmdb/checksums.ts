import { crc32 } from 'node:zlib';

/*
 * A sealed value ends in two checks: half of its key's CRC-32, so that a row with a damaged value can still be named,
 * and the CRC-32 of key and value together.
 */

const CHECK_BYTES = 6;

export function seal(key: Buffer, value: Uint8Array): Buffer {
  const sealed = Buffer.allocUnsafe(value.length + CHECK_BYTES);
  const ofKey = crc32(key);
  sealed.set(value);
  sealed.writeUInt16LE(ofKey & 0xffff, value.length);
  sealed.writeUInt32LE(crc32(sealed.subarray(0, -4), ofKey), value.length + 2);
  return sealed;
}

/** Undefined if it is damaged. */
export function unseal(key: Buffer, sealed: Uint8Array): Buffer | undefined {
  const bytes = Buffer.from(sealed.buffer, sealed.byteOffset, sealed.length);
  const isIntact =
    bytes.length >= CHECK_BYTES && bytes.readUInt32LE(bytes.length - 4) === crc32(bytes.subarray(0, -4), crc32(key));
  return isIntact ? bytes.subarray(0, -CHECK_BYTES) : undefined;
}

export const isKeyIntact = (key: Buffer, sealed: Buffer): boolean =>
  sealed.length >= CHECK_BYTES && sealed.readUInt16LE(sealed.length - CHECK_BYTES) === (crc32(key) & 0xffff);
