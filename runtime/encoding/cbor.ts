// The default entry point compiles record tags with `new Function`.

import * as decoding from 'cbor-x/decode-no-eval';
import { Encoder } from 'cbor-x/index-no-eval';
import { strictUtf8 } from './bytes.ts';
import { refuse, scanCbor } from './cbor-scan.ts';
import { isRounded, MAX_DEPTH, roundingFault, setProperty, type Value, withoutUndefined } from './value.ts';

/** Decoded CBOR, whose maps may still have keys that are not text. Its byte strings alias the input. */
export type Cbor = null | boolean | number | bigint | string | Uint8Array | Cbor[] | Map<Cbor, Cbor>;

// Plain RFC 8949: none of cbor-x's own extensions.
const plain = {
  useRecords: false,
  variableMapSize: true,
  tagUint8Array: false,
  useTag259ForMaps: false,
  mapsAsObjects: false,
};
const encoder = new Encoder(plain);
const decoder = new decoding.Decoder(plain);

// Left to itself, cbor-x drops a byte order mark from the start of long text. Its types omit this hook.
type Extractor = (start: number, end: number, length: number, source: Uint8Array) => string;
(decoding as unknown as { setExtractor(extract: Extractor): void }).setExtractor((start, _end, length, source) =>
  strictUtf8.decode(new Uint8Array(source.buffer, source.byteOffset + start, length)),
);

/** The result is a view on a buffer that other results share: copy it if it is to be kept for long. */
export function encodeCbor(value: unknown): Uint8Array {
  return encoder.encode(value);
}

export function decodeCbor(bytes: Uint8Array): Cbor {
  const mapEntries = scanCbor(bytes);
  const item: Cbor = decoder.decode(bytes);
  if (mapEntries > 1 && countMapEntries(item) !== mapEntries) refuse('a map has the same key twice');
  return item;
}

/** Decodes what this node stored itself, and so knows the shape of. */
export function decodeStored<T>(bytes: Uint8Array): T {
  return toValue(decoder.decode(bytes), undefined, -8) as T;
}

export function encodeStored(record: object): Uint8Array {
  return encodeCbor(withoutUndefined(record));
}

/** @param keyFor gives the text that a numeric map key stands for, where a name table is in use */
export function toValue(item: Cbor, keyFor?: (index: number) => string, depth = 0): Value {
  // Adding zero turns negative zero, which would not be written back, into zero.
  if (typeof item === 'number') return Number.isFinite(item) ? item + 0 : refuse(`${item} is not a JSON number`);
  if (typeof item === 'bigint') return isRounded(item) ? refuse(roundingFault(item)) : Number(item);
  if (typeof item !== 'object' || item === null) return item;
  if (item instanceof Uint8Array) return new Uint8Array(item);
  if (depth >= MAX_DEPTH) refuse(`it is nested more than ${MAX_DEPTH} deep`);
  if (Array.isArray(item)) return item.map((element) => toValue(element, keyFor, depth + 1));
  const object: Record<string, Value> = {};
  for (const [key, value] of item) {
    const name = typeof key === 'number' && keyFor ? keyFor(key) : key;
    if (typeof name !== 'string') refuse('a map key is not text');
    setProperty(object, name, toValue(value, keyFor, depth + 1));
  }
  return object;
}

function countMapEntries(item: Cbor): number {
  if (typeof item !== 'object') return 0;
  let count = 0;
  if (Array.isArray(item)) for (const element of item) count += countMapEntries(element);
  else if (item instanceof Map) for (const value of item.values()) count += 1 + countMapEntries(value);
  return count;
}
