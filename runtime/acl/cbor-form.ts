import { MidgeError, quote } from '../base/errors.ts';
import { type Cbor, decodeCbor, encodeCbor, toValue } from '../encoding/cbor.ts';
import { isObject, type Value } from '../encoding/value.ts';
import { checkMessage, type Message, PERFORMATIVES, PRIORITIES } from './message.ts';

/** Lets small numbers stand for names that both ends of a session know. */
export interface NameWriter {
  shorten(name: string): string | number;
}
export type NameReader = (index: number) => string;

/** A message together with its CBOR form, which is what is stored and what counts against quotas. */
export interface Parcel {
  readonly message: Message;
  readonly bytes: Uint8Array;
}

interface FieldForm {
  write(value: never, names: NameWriter | undefined): unknown;
  read(item: Cbor, names: NameReader | undefined): unknown;
}

const numbered = (choices: readonly string[]): FieldForm => ({
  write: (choice: string) => choices.indexOf(choice) + 1,
  read: (item) => (typeof item === 'number' ? (choices[item - 1] ?? item) : toValue(item)),
});

const name: FieldForm = {
  write: (text: string, names) => names?.shorten(text) ?? text,
  read: (item, names) => (typeof item === 'number' && names ? names(item) : toValue(item)),
};

/** A list of one, which is the usual case, is written as its only member. */
const nameList: FieldForm = {
  write: (list: never[], names) =>
    list.length === 1 ? name.write(list[0] as never, names) : list.map((text) => name.write(text, names)),
  read: (item, names) => (Array.isArray(item) ? item : [item]).map((member) => name.read(member, names)),
};

const data: FieldForm = {
  write: (value: Value, names) => (names ? shortenKeys(value, names) : value),
  read: (item, names) => toValue(item, names),
};

/** Milliseconds since 1970 where that gives the same text back; otherwise the text. */
const moment: FieldForm = {
  write: (text: string) => (new Date(text).toISOString() === text ? Date.parse(text) : text),
  read(item) {
    const value = toValue(item);
    return typeof value === 'number' ? (new Date(value).toJSON() ?? value) : value;
  },
};

/** A field's position here is its key in the CBOR map. */
const FIELDS: readonly (readonly [keyof Message, FieldForm])[] = [
  ['performative', numbered(PERFORMATIVES)],
  ['sender', name],
  ['receivers', nameList],
  ['content', data],
  ['replyTo', nameList],
  ['conversationId', data],
  ['replyWith', data],
  ['inReplyTo', data],
  ['replyBy', moment],
  ['protocol', name],
  ['ontology', name],
  ['language', name],
  ['encoding', name],
  ['params', data],
  ['priority', numbered(PRIORITIES)],
];
const KEYS = new Map(FIELDS.map(([field], key) => [field as string, key]));

export function messageToItem(message: Message, names?: NameWriter): Map<number, unknown> {
  const item = new Map<number, unknown>();
  for (const field in message) {
    const value = message[field as keyof Message];
    if (value === undefined) continue;
    const key = KEYS.get(field) as number;
    const form = FIELDS[key]?.[1] as FieldForm;
    item.set(key, form.write(value as never, names));
  }
  return item;
}

export function messageFromItem(item: Cbor, names?: NameReader): Message {
  if (!(item instanceof Map)) throw new MidgeError('bad-input', 'a message in CBOR must be a map.');
  const fields: Record<string, unknown> = {};
  for (const [key, value] of item) {
    const field = typeof key === 'number' ? FIELDS[key] : undefined;
    if (!field) throw new MidgeError('bad-input', `a message in CBOR has no key ${quote(toValue(key))}.`);
    fields[field[0]] = field[1].read(value, names);
  }
  return checkMessage(fields);
}

export const encodeMessage = (message: Message): Uint8Array => encodeCbor(messageToItem(message));
export const decodeMessage = (bytes: Uint8Array): Message => messageFromItem(decodeCbor(bytes));
export const pack = (message: Message): Parcel => ({ message, bytes: encodeMessage(message) });
export const unpack = (bytes: Uint8Array): Parcel => ({ message: decodeMessage(bytes), bytes });

/** The same message, for some of its receivers. */
export function copyFor(parcel: Parcel, receivers: readonly string[]): Parcel {
  const { message } = parcel;
  return receivers.length === message.receivers.length ? parcel : pack({ ...message, receivers: [...receivers] });
}

function shortenKeys(value: Value, names: NameWriter): unknown {
  if (Array.isArray(value)) return value.map((element) => shortenKeys(element, names));
  if (!isObject(value)) return value;
  const map = new Map<string | number, unknown>();
  for (const key in value) map.set(names.shorten(key), shortenKeys(value[key] as Value, names));
  return map;
}
