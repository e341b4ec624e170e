import { addressOf, nameOf, nodeOf } from '../acl/address.ts';
import { type Message, PERFORMATIVES, type Performative } from '../acl/message.ts';
import { quote, suggest } from '../errors.ts';
import { atom, type Dialect, type Expression, isList, parseExpression, textOf, writeExpression } from './expression.ts';
import { emptyFlat, flatten, LABELS, refuse, textContent, unflatten } from './flat.ts';
import { parseFrame } from './slots.ts';

const KQML: Dialect = { escapesAll: true, countsBytes: true };

/** The first of each is what is written. An act that is not here keeps its FIPA name, as KQML allows. */
const COUNTERPARTS: Partial<Record<Performative, readonly string[]>> = {
  inform: ['tell', 'reply', 'eos', 'advertise', 'unadvertise'],
  disconfirm: ['deny', 'untell'],
  'query-if': ['ask-if'],
  'query-ref': ['ask-one', 'ask-all', 'ask-about', 'stream-all', 'evaluate'],
  request: ['achieve', 'unachieve', 'insert', 'uninsert', 'delete-one', 'delete-all', 'undelete', 'next', 'rest'],
  subscribe: ['subscribe', 'monitor'],
  cancel: ['discard'],
  agree: ['ready'],
  refuse: ['sorry'],
  'not-understood': ['error'],
  propagate: ['broadcast'],
  proxy: ['forward', 'broker-one', 'broker-all', 'recruit-one', 'recruit-all'],
};
const MEANINGS = new Map<string, string>([
  ...PERFORMATIVES.map((act) => [act, act] as const),
  ...Object.entries(COUNTERPARTS).flatMap(([act, names]) => names.map((name) => [name, act] as const)),
]);
/** These are written as their nearest, which any KQML agent knows, with the exact act beside it. */
const NEAREST: Partial<Record<Performative, string>> = { failure: 'sorry', confirm: 'tell' };
const EXACT_ACT = 'fipa-act';
/** The parameter that keeps a KQML performative which FIPA has only roughly. */
const ORIGINAL = 'kqml';

/** The nodes that names without an `@` are on. */
export interface Homes {
  readonly sender: string;
  readonly receiver: string;
}
const NO_HOMES: Homes = { sender: 'kqml', receiver: 'kqml' };

export function writeKqml(message: Message, homes: Partial<Homes> = NO_HOMES): string {
  const flat = flatten(message);
  const act = message.performative;
  const [usual = NEAREST[act] ?? act, ...others] = COUNTERPARTS[act] ?? [];
  const original = others.find((name) => name === flat.params.get(ORIGINAL));
  if (original) flat.params.delete(ORIGINAL);
  const names = (addresses: string[], home: string | undefined): Expression => {
    const list = addresses.map((address) => atom(nodeOf(address) === home ? nameOf(address) : address));
    return list.length === 1 ? (list[0] as Expression) : list;
  };
  const items = [original ?? usual, ':sender', names([message.sender], homes.sender)];
  items.push(':receiver', names(flat.receivers, homes.receiver));
  if (flat.replyTo.length > 0) items.push(':reply-to', names(flat.replyTo, homes.sender));
  if (NEAREST[act]) items.push(`:${EXACT_ACT}`, act);
  for (const [label, value] of flat.labels) items.push(`:${label}`, atom(value));
  const text = textContent(flat);
  for (const [name, value] of flat.params) items.push(`:X-${name}`, atom(value));
  if (text !== undefined) items.push(':content', isBareList(text) ? text : { text });
  return writeExpression(items, KQML);
}

/** KQML content is usually a list with no quotes around it. Text goes so only if it would come back the same. */
function isBareList(text: string): boolean {
  try {
    // Read as it will be, inside the message's own brackets.
    const outer = text.startsWith('(') ? parseExpression(`(${text})`, KQML) : '';
    return isList(outer) && outer.length === 1 && textOf(outer[0] as Expression, KQML) === text;
  } catch {
    return false;
  }
}

export function readKqml(source: string, homes: Homes = NO_HOMES): Message {
  const { head, slots } = parseFrame(source, 'a KQML message', KQML);
  const name = head.toLowerCase();
  const flat = emptyFlat(
    MEANINGS.get(name) ?? refuse(`${quote(head)} has no meaning in FIPA. ${suggest(name, [...MEANINGS.keys()])}`),
  );
  if (COUNTERPARTS[flat.performative as Performative]?.includes(name, 1)) flat.params.set(ORIGINAL, name);
  const addresses = (value: Expression, home: string): string[] =>
    (isList(value) ? value : [value])
      .map((item) => textOf(item, KQML))
      .map((text) => (text.includes('@') ? text : addressOf(text, home)));
  for (const [slot, value] of slots) {
    const field = slot.toLowerCase();
    if (field === 'sender') flat.sender = addresses(value, homes.sender)[0];
    else if (field === 'receiver') flat.receivers = addresses(value, homes.receiver);
    else if (field === 'reply-to') flat.replyTo = addresses(value, homes.sender);
    else if (field === 'content') flat.content = textOf(value, KQML);
    else if (field === EXACT_ACT) flat.performative = textOf(value);
    else if (LABELS.includes(field)) flat.labels.set(field, textOf(value, KQML));
    else flat.params.set(slot.replace(/^x-/i, ''), textOf(value, KQML));
  }
  return unflatten(flat);
}
