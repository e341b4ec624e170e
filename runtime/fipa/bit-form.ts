import { type Message, PERFORMATIVES } from '../acl/message.ts';
import { refuse } from '../base/errors.ts';
import { concatBytes, utf8 } from '../encoding/bytes.ts';
import { BitReader, DIGITS, END, LENGTH_SIZES, STRING, WORD } from './bit-reader.ts';
import { atom } from './expression.ts';
import { emptyFlat, type Flat, flatten, NO_URLS, onceEach, type UrlOf, unflatten } from './flat.ts';
import { fipaNameOf } from './names.ts';

/* FIPA SC00069, with no code tables. */

const MESSAGE = 0xfa;
const VERSION = 0x10;
const USER_DEFINED = 0x00;
const UTC_DATE = 0x24;
const IDENTIFIER = { start: 0x02, addresses: 0x02, resolvers: 0x03, parameter: 0x04 };
const MAX_RESOLVER_DEPTH = 8;
const FIRST_FIELD = 0x02;
const FIELDS = [
  'sender',
  'receiver',
  'content',
  'reply-with',
  'reply-by',
  'in-reply-to',
  'reply-to',
  'language',
  'encoding',
  'ontology',
  'protocol',
  'conversation-id',
];

export function writeBits(message: Message, urlOf: UrlOf = NO_URLS): Uint8Array {
  const { sender, performative } = message;
  const { receivers, replyTo, content, labels, params } = flatten(message);
  const parts: Uint8Array[] = [];
  const put = (...codes: number[]): unknown => parts.push(Uint8Array.from(codes));
  const putField = (field: string): unknown => put(FIRST_FIELD + FIELDS.indexOf(field));
  const putText = (code: number, text: string): void => {
    if (text.includes('\0')) refuse('bit-efficient text cannot hold a NUL. Send such content as bytes.');
    parts.push(Uint8Array.of(code), utf8(text), Uint8Array.of(0));
  };
  const putIdentifier = (name: string): void => {
    const url = urlOf(name);
    put(IDENTIFIER.start);
    putText(WORD, fipaNameOf(name));
    if (url) {
      put(IDENTIFIER.addresses);
      putText(WORD, url);
      put(END);
    }
    put(END);
  };
  const putIdentifiers = (field: string, names: string[]): void => {
    putField(field);
    for (const name of names) putIdentifier(name);
    put(END);
  };

  put(MESSAGE, VERSION, PERFORMATIVES.indexOf(performative) + 1);
  putField('sender');
  putIdentifier(sender);
  putIdentifiers('receiver', receivers);
  if (replyTo.length > 0) putIdentifiers('reply-to', replyTo);
  for (const [label, value] of labels) {
    putField(label);
    if (label === 'reply-by') put(...dateCodes(value));
    else if (label === 'protocol' || atom(value) === value) putText(WORD, value);
    else putText(STRING, `"${value.replaceAll('"', '\\"')}"`);
  }
  for (const [name, value] of params) {
    put(USER_DEFINED);
    putText(WORD, name);
    putText(STRING, value);
  }
  if (content !== undefined) putField('content');
  if (typeof content === 'string') putText(STRING, content);
  else if (content) parts.push(lengthCodes(content.length), content);
  put(END);
  return parts.length < 8192 ? concatBytes(...parts) : refuse('the message has too many parameters.');
}

function dateCodes(token: string): number[] {
  const pairs = token.replace(/\D/g, '').match(/..?/g) as string[];
  const codes = pairs.map(([high = '', low = ' ']) => DIGITS.indexOf(high) * 16 + DIGITS.indexOf(low));
  return [UTC_DATE, ...codes, 'Z'.charCodeAt(0)];
}

function lengthCodes(length: number): Uint8Array {
  const [code, size] = [...LENGTH_SIZES].find(([, bytes]) => length < 256 ** bytes) as [number, number];
  return Uint8Array.of(code, ...Array.from({ length: size }, (_, index) => length >>> (8 * (size - index - 1))));
}

export function readBits(bytes: Uint8Array): Message {
  const reader = new BitReader(bytes);
  if (!reader.takes(MESSAGE)) refuse('expected a bit-efficient message with no code tables, which starts with 0xFA.');
  if (!reader.takes(VERSION)) reader.unexpected();
  const type = reader.byte();
  const flat = emptyFlat(type === USER_DEFINED ? reader.text() : (PERFORMATIVES[type - 1] ?? reader.unexpected()));
  const checkIsNew = onceEach();
  while (!reader.takes(END)) {
    const code = reader.byte();
    const field = code === USER_DEFINED ? `X-${reader.text()}` : (FIELDS[code - FIRST_FIELD] ?? reader.unexpected());
    checkIsNew(field);
    readField(reader, field, flat);
  }
  return reader.isDone ? unflatten(flat) : refuse('more bytes follow the end of the message.');
}

function readField(reader: BitReader, field: string, flat: Flat): void {
  if (field === 'sender') flat.sender = readName(reader, 0);
  else if (field === 'receiver') flat.receivers = readNames(reader, 0);
  else if (field === 'reply-to') flat.replyTo = readNames(reader, 0);
  else if (field === 'content') flat.content = reader.token();
  else if (field === 'reply-by') flat.labels.set(field, reader.date());
  else if (field === 'protocol') flat.labels.set(field, reader.text());
  else if (field.startsWith('X-')) flat.params.set(field.slice(2), reader.expression());
  else flat.labels.set(field, unquoted(reader.expression()));
}

const unquoted = (text: string): string => /^"(.*)"$/s.exec(text)?.[1]?.replaceAll('\\"', '"') ?? text;

function readName(reader: BitReader, depth: number): string {
  if (!reader.takes(IDENTIFIER.start) || depth > MAX_RESOLVER_DEPTH) reader.unexpected();
  const name = reader.text();
  if (reader.takes(IDENTIFIER.addresses)) while (!reader.takes(END)) reader.token();
  if (reader.takes(IDENTIFIER.resolvers)) readNames(reader, depth + 1);
  while (reader.takes(IDENTIFIER.parameter)) {
    reader.token();
    reader.expression();
  }
  return reader.takes(END) ? name : reader.unexpected();
}

function readNames(reader: BitReader, depth: number): string[] {
  const names: string[] = [];
  while (!reader.takes(END)) names.push(readName(reader, depth));
  return names;
}
