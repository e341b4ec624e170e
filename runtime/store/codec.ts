import { strictUtf8, utf8 } from '../encoding/bytes.ts';
import { decodeStored, encodeCbor, encodeStored } from '../encoding/cbor.ts';

/** How a table's rows become bytes and back. */
export interface Codec<Row> {
  encode(row: Row): Uint8Array;
  decode(bytes: Uint8Array): Row;
}

/** The default. */
export const CBOR = { encode: encodeCbor, decode: decodeStored };
/** CBOR of an object, without the fields that are `undefined`. */
export const RECORD = { encode: encodeStored, decode: decodeStored };
export const BYTES: Codec<Uint8Array> = { encode: (bytes) => bytes, decode: (bytes) => bytes };
export const TEXT: Codec<string> = { encode: utf8, decode: (bytes) => strictUtf8.decode(bytes) };
