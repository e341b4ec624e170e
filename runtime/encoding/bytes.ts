import base64 from 'base64-js';
import { MidgeError } from '../base/errors.ts';

export { bytesToHex as toHex, concatBytes, hexToBytes as fromHex, utf8ToBytes as utf8 } from '@noble/hashes/utils.js';

export type RandomBytes = (length: number) => Uint8Array;

export const NO_BYTES: Uint8Array = new Uint8Array(0);

/** Throws on bad bytes, and keeps a byte order mark as the character that it is. */
export const strictUtf8 = /* @__PURE__ */ new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** Not in constant time: keep it away from secrets. */
export function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  if (a.length !== b.length) return false;
  for (let index = 0; index < a.length; index++) if (a[index] !== b[index]) return false;
  return true;
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export const toBase64: (bytes: Uint8Array) => string = base64.fromByteArray;

/** Takes either alphabet of RFC 4648, padded or not. */
export function fromBase64(text: string): Uint8Array {
  const digits = text.replace(/={1,2}$/, '');
  if (/[^\w+/-]/.test(digits) || digits.length % 4 === 1) throw new MidgeError('bad-input', 'this is not base64.');
  return base64.toByteArray(digits.padEnd(Math.ceil(digits.length / 4) * 4, '='));
}
