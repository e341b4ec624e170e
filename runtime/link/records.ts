import { refuse } from '../base/errors.ts';
import { type Cbor, decodeCbor } from '../encoding/cbor.ts';
import { LANES, type Numbering } from './outbox.ts';

/** The first item of a record. Types 0 to 2 are whole messages, in the lane of that number. */
export const RecordType = { part: 3, ack: 4, names: 5, namesAck: 6, ping: 7, pong: 8, bye: 9 } as const;

/** Whole messages, numbered from `number` on. */
export interface Run {
  readonly lane: number;
  readonly number: number;
  readonly items: readonly Cbor[];
}

/** Some bytes of a message that is too large for one packet. */
export interface Part {
  readonly lane: number;
  readonly number: number;
  readonly offset: number;
  readonly total: number;
  readonly bytes: Uint8Array;
}

/** What is wrong with a node, by kind. */
export type TroubleTexts = Readonly<Record<string, string>>;

export const LONGEST_TROUBLE = 300;
const MOST_TROUBLES = 8;

export function malformed(what: string): never {
  return refuse(`the peer sent a malformed ${what}.`);
}

export function listIn(item: Cbor | undefined): Cbor[] {
  return Array.isArray(item) ? item : malformed('list');
}

export function countIn(item: Cbor | undefined): number {
  const number = typeof item === 'bigint' ? Number(item) : item;
  return typeof number === 'number' && Number.isSafeInteger(number) && number >= 0 ? number : malformed('number');
}

export function laneIn(item: Cbor | undefined): number {
  return LANES.includes(item as number) ? (item as number) : malformed('lane');
}

export const recordsIn = (plaintext: Uint8Array): Cbor[][] => listIn(decodeCbor(plaintext)).map(listIn);

/** @returns undefined if the record is of another type */
export function cargoIn(record: readonly Cbor[]): Run | Part | undefined {
  const [type, ...fields] = record;
  if (LANES.includes(type as number))
    return { lane: type as number, number: countIn(fields[0]), items: fields.slice(1) };
  if (type !== RecordType.part) return undefined;
  const [lane, number, offset, total, bytes] = fields;
  if (!(bytes instanceof Uint8Array) || countIn(offset) + bytes.length > countIn(total)) malformed('part');
  return { lane: laneIn(lane), number: countIn(number), offset: countIn(offset), total: countIn(total), bytes };
}

/** A ping with no troubles leaves them out. */
export function troublesIn(item: Cbor | undefined): TroubleTexts {
  const pairs = item instanceof Map ? [...item].slice(0, MOST_TROUBLES) : [];
  const read = (text: unknown): string =>
    typeof text === 'string' ? text.slice(0, LONGEST_TROUBLE).toWellFormed() : malformed('trouble');
  return Object.fromEntries(pairs.map((pair) => pair.map(read)));
}

export function numberingIn(item: Cbor | undefined): Numbering {
  const lanes = listIn(item).map((lane) => listIn(lane).map(countIn));
  const isValid = lanes.length === LANES.length && lanes.every(({ length }) => length >= 3 && length % 2 === 1);
  return isValid ? lanes : malformed('numbering');
}
