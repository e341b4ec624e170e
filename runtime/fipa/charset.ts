import { quote, refuse } from '../base/errors.ts';
import { strictUtf8 } from '../encoding/bytes.ts';

const CHUNK = 8192;

export function decodeUtf8(bytes: Uint8Array): string {
  try {
    return strictUtf8.decode(bytes);
  } catch {
    return refuse('the text is not UTF-8.');
  }
}

/** One character for each byte. `TextDecoder` would take this charset for Windows-1252. */
export function decodeLatin1(bytes: Uint8Array): string {
  let text = '';
  for (let start = 0; start < bytes.length; start += CHUNK)
    text += Reflect.apply(String.fromCharCode, undefined, bytes.subarray(start, start + CHUNK));
  return text;
}

export function decodeUtf8OrLatin1(bytes: Uint8Array): string {
  try {
    return strictUtf8.decode(bytes);
  } catch {
    return decodeLatin1(bytes);
  }
}

export function decodeAs(charset: string, bytes: Uint8Array): string {
  if (/^(utf-?8|(us-)?ascii)$/i.test(charset)) return decodeUtf8(bytes);
  if (/^(iso-?8859[-_]1|latin-?1)$/i.test(charset)) return decodeLatin1(bytes);
  return refuse(`the payload's encoding is ${quote(charset)}. Use UTF-8, US-ASCII or ISO-8859-1.`);
}
