import { checkMessage, type Message } from '../acl/message.ts';
import { quote, refuse, within } from '../base/errors.ts';
import { fromBase64, toBase64 } from '../encoding/bytes.ts';
import { fromJson, parseJson, stringifyJson } from '../encoding/json.ts';
import { isObject, setProperty, type Value } from '../encoding/value.ts';
import { parseDate, writeDate } from './date.ts';
import { addressFrom } from './names.ts';

/** A message as other platforms have it: nothing but text, bytes and names. Each form reads and writes this. */
export interface Flat {
  performative: string;
  sender?: string;
  receivers: string[];
  replyTo: string[];
  content?: string | Uint8Array;
  /** By their FIPA names, such as `reply-with`. */
  readonly labels: Map<string, string>;
  /** User-defined, without any `X-`. */
  readonly params: Map<string, string>;
}

/** Where an agent takes its messages, for the identifiers that a form writes. */
export type UrlOf = (agent: string) => string | undefined;
export const NO_URLS: UrlOf = () => undefined;

const LABEL_FIELDS = [
  ['language', 'language'],
  ['encoding', 'encoding'],
  ['ontology', 'ontology'],
  ['protocol', 'protocol'],
  ['reply-with', 'replyWith'],
  ['in-reply-to', 'inReplyTo'],
  ['reply-by', 'replyBy'],
  ['conversation-id', 'conversationId'],
] as const;
export const LABELS: readonly string[] = LABEL_FIELDS.map(([label]) => label);

const JSON_LANGUAGE = 'json';
const BASE64 = 'JADE-Encoding';
const PRIORITY = 'midge-priority';
/** Holds, as JSON, the parameters that are not plain text under a plain name. */
const PARAMS = 'midge-params';
/** Marks text that is to stay text, although its language is `json`. */
const IS_TEXT = 'midge-text';
const PLAIN_PARAM = /^(?!midge-|JADE-Encoding$)[a-z][\w.-]*$/i;

export const emptyFlat = (performative: string): Flat => ({
  performative: performative.toLowerCase(),
  receivers: [],
  replyTo: [],
  labels: new Map(),
  params: new Map(),
});

/** Refuses a field that comes twice, since one of its values would be lost. */
export function onceEach(): (field: string) => void {
  const seen = new Set<string>();
  return (field) => (seen.has(field) ? refuse(`${quote(field)} is given twice.`) : void seen.add(field));
}

export function flatten(message: Message): Flat {
  const { performative, sender, receivers, replyTo = [], content, priority, replyBy, language } = message;
  const flat: Flat = { performative, sender, receivers, replyTo, labels: new Map(), params: new Map() };
  for (const [label, field] of LABEL_FIELDS) if (message[field] !== undefined) flat.labels.set(label, message[field]);
  if (replyBy !== undefined) flat.labels.set('reply-by', dateToken(replyBy));
  if (content === undefined || typeof content === 'string' || content instanceof Uint8Array) {
    flat.content = content;
    if (typeof content === 'string' && isJson(language)) flat.params.set(IS_TEXT, 'true');
  } else if (language === undefined || isJson(language)) {
    flat.content = stringifyJson(content);
    flat.labels.set('language', language ?? JSON_LANGUAGE);
  } else refuse(`structured content goes as JSON, so its language cannot be ${quote(language)}. Give it as text.`);
  if (priority) flat.params.set(PRIORITY, priority);
  if (message.params) flattenParams(Object.entries(message.params), flat.params);
  return flat;
}

function flattenParams(entries: [string, Value][], params: Map<string, string>): void {
  const others: [string, Value][] = [];
  for (const [name, value] of entries) {
    if (typeof value === 'string' && PLAIN_PARAM.test(name)) params.set(name, value);
    else others.push([name, value]);
  }
  if (others.length > 0 || entries.length === 0) params.set(PARAMS, stringifyJson(Object.fromEntries(others)));
}

function dateToken(moment: string): string {
  const token = writeDate(Date.parse(moment));
  return /^\d{8}T/.test(token) ? token : refuse(`FIPA cannot write the time ${moment}.`);
}

/** For the forms that hold only text. Bytes go as JADE has them. */
export function textContent({ content, params }: Flat): string | undefined {
  if (!(content instanceof Uint8Array)) return content;
  params.set(BASE64, 'Base64');
  return toBase64(content);
}

export function unflatten(flat: Flat): Message {
  const { performative, sender, receivers, replyTo, labels, params } = flat;
  const take = (name: string): string | undefined => {
    const value = params.get(name);
    params.delete(name);
    return value;
  };
  const fields: Record<string, unknown> = { performative };
  if (sender !== undefined) fields.sender = addressFrom(sender);
  if (receivers.length > 0) fields.receivers = receivers.map(addressFrom);
  if (replyTo.length > 0) fields.replyTo = replyTo.map(addressFrom);
  for (const [label, field] of LABEL_FIELDS) if (labels.has(label)) fields[field] = labels.get(label);
  if (typeof fields.replyBy === 'string') fields.replyBy = momentOf(fields.replyBy);

  const [isBase64, isText, priority, others] = [BASE64, IS_TEXT, PRIORITY, PARAMS].map(take);
  const { content } = flat;
  if (typeof content !== 'string') {
    if (content) fields.content = content;
  } else if (isBase64) fields.content = within('"content"', () => fromBase64(content.replace(/\s/g, '')));
  else fields.content = !isText && isJson(labels.get('language')) ? structured(content) : content;
  if (priority !== undefined) fields.priority = priority;
  if (params.size > 0 || others !== undefined) fields.params = paramsOf(params, others);
  return checkMessage(fields);
}

function momentOf(token: string): string {
  const moment: string | null = new Date(parseDate(token, Date.now())).toJSON();
  return moment ?? refuse(`"reply-by" must be a time such as 20300131T120000000Z, not ${quote(token)}.`);
}

function paramsOf(plain: Map<string, string>, others = '{}'): Record<string, Value> {
  const params = within(`"${PARAMS}"`, () => fromJson(parseJson(others), 'params'));
  if (!isObject(params)) refuse(`"${PARAMS}" must be a JSON object.`);
  for (const [name, value] of plain) setProperty(params as Record<string, Value>, name, fromJson(value, name));
  return params as Record<string, Value>;
}

const isJson = (language: string | undefined): boolean => language?.toLowerCase() === JSON_LANGUAGE;

/** A JADE reply keeps its question's language whatever it says, so text that is not JSON stays as it is. */
function structured(text: string): Value {
  try {
    if (typeof JSON.parse(text) === 'string') return text;
  } catch {
    return text;
  }
  return fromJson(parseJson(text), 'content');
}
