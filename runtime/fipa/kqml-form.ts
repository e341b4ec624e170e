import { addressOf, nameOf, nodeOf } from '../acl/address.ts';
import { type Message, PERFORMATIVES, type Performative } from '../acl/message.ts';
import { MidgeError, quote, refuse, suggest } from '../base/errors.ts';
import { type Expression, isList, textOf, writeExpression } from './expression.ts';
import { emptyFlat, flatten, LABELS, textContent, unflatten } from './flat.ts';
import { isNil, KQML, labelOf, listOrString, parseKqml, wordOrString } from './kqml-syntax.ts';
import { fipaNameOf } from './names.ts';
import { type Frame, frameOf, parsing } from './slots.ts';

/** The first performative of each act is the one that is written. An act that is not here keeps its FIPA name, as KQML allows. */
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
/** These acts are written as the nearest standard KQML performative, with the exact act in a parameter. */
const NEAREST: Partial<Record<Performative, string>> = { failure: 'sorry', confirm: 'tell' };
const EXACT_ACT = 'fipa-act';
/** The parameter that keeps a KQML performative which FIPA has only roughly. */
const ORIGINAL = 'kqml';
/** KQML's own parameters that FIPA lacks. They are in `params`, and go out with no `X-`. */
const RESERVED = ['from', 'to', 'force'];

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
    const list = addresses.map((address) => {
      const bare = fipaNameOf(nameOf(address));
      return wordOrString(nodeOf(address) === home && !bare.includes('@') ? bare : fipaNameOf(address));
    });
    return list.length === 1 ? (list[0] as Expression) : list;
  };
  const items = [original ?? usual, ':sender', names([message.sender], homes.sender)];
  items.push(':receiver', names(flat.receivers, homes.receiver));
  if (flat.replyTo.length > 0) items.push(':reply-to', names(flat.replyTo, homes.sender));
  if (NEAREST[act]) items.push(`:${EXACT_ACT}`, act);
  for (const [label, value] of flat.labels) items.push(`:${label}`, labelOf(value));
  const text = textContent(flat);
  for (const [name, value] of flat.params)
    items.push(RESERVED.includes(name) ? `:${name}` : `:X-${name}`, wordOrString(value));
  if (text !== undefined) items.push(':content', listOrString(text));
  return writeExpression(items, KQML);
}

const frameIn = (source: string): Frame => frameOf(parsing('a KQML message', () => parseKqml(source)));

/** The `error` for a message that was refused. It is a reply if enough of that message can be read. */
export function writeKqmlError(reason: string, source: string): string {
  const items: Expression[] = ['error'];
  try {
    for (const [slot, value] of frameIn(source).slots) {
      if (slot.toLowerCase() === 'sender') items.push(':receiver', labelOf(textOf(value, KQML)));
      if (slot.toLowerCase() === 'reply-with' && !isNil(value))
        items.push(':in-reply-to', labelOf(textOf(value, KQML)));
    }
  } catch (error) {
    if (!(error instanceof MidgeError)) throw error;
  }
  return writeExpression([...items, ':content', { text: reason }], KQML);
}

export function readKqml(source: string, homes: Homes = NO_HOMES): Message {
  const { head, slots } = frameIn(source);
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
    if (LABELS.includes(field) && isNil(value)) continue;
    if (field === 'sender') flat.sender = addresses(value, homes.sender)[0];
    else if (field === 'receiver') flat.receivers = addresses(value, homes.receiver);
    else if (field === 'reply-to') flat.replyTo = addresses(value, homes.sender);
    else if (field === 'content') flat.content = textOf(value, KQML);
    else if (field === EXACT_ACT) flat.performative = textOf(value);
    else if (LABELS.includes(field)) flat.labels.set(field, textOf(value, KQML));
    else flat.params.set(RESERVED.includes(field) ? field : slot.replace(/^x-/i, ''), textOf(value, KQML));
  }
  return unflatten(flat);
}
