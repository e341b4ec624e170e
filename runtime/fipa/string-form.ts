import type { Message } from '../acl/message.ts';
import { quote, refuse, suggest } from '../base/errors.ts';
import { atom, type Dialect, type Expression, isList, parseExpression, textOf, writeExpression } from './expression.ts';
import { emptyFlat, flatten, LABELS, NO_URLS, textContent, type UrlOf, unflatten } from './flat.ts';
import { fipaNameOf } from './names.ts';
import { frameOf, parsing } from './slots.ts';

/* FIPA SC00070. */

export function writeString(message: Message, urlOf: UrlOf = NO_URLS): string {
  const flat = flatten(message);
  const identifier = (name: string): Expression => {
    const url = urlOf(name);
    return ['agent-identifier', ':name', atom(fipaNameOf(name)), ...(url ? [':addresses', ['sequence', url]] : [])];
  };
  const items = [flat.performative, ':sender', identifier(message.sender)];
  items.push(':receiver', ['set', ...flat.receivers.map(identifier)]);
  if (flat.replyTo.length > 0) items.push(':reply-to', ['set', ...flat.replyTo.map(identifier)]);
  const text = textContent(flat);
  if (text !== undefined) items.push(':content', { text });
  for (const [label, value] of flat.labels) {
    if (label === 'protocol' && atom(value) !== value)
      refuse(`a FIPA protocol is one word, such as fipa-request, and ${quote(value)} is not.`);
    items.push(`:${label}`, label === 'reply-by' ? value : atom(value));
  }
  for (const [name, value] of flat.params) items.push(`:X-${name}`, atom(value));
  return writeExpression(items);
}

export function readString(source: string): Message {
  try {
    return read(source, {});
  } catch (error) {
    // It did not parse with JADE's string lengths (UTF-16 units), so try the standard's (UTF-8 bytes).
    if (/#\d+"/.test(source)) return read(source, { countsBytes: true });
    throw error;
  }
}

function read(source: string, dialect: Dialect): Message {
  const { head, slots } = frameOf(parsing('a FIPA message', () => parseExpression(source, dialect)));
  const flat = emptyFlat(head);
  for (const [name, value] of slots) {
    const field = name.toLowerCase();
    if (field === 'sender') flat.sender = nameIn(value);
    else if (field === 'receiver') flat.receivers = namesIn(value);
    else if (field === 'reply-to') flat.replyTo = namesIn(value);
    else if (field === 'content') flat.content = textOf(value);
    else if (LABELS.includes(field)) flat.labels.set(field, textOf(value));
    else if (field.startsWith('x-')) flat.params.set(name.slice(2), textOf(value));
    else refuse(`unknown field ${quote(name)}. ${suggest(field, ['sender', 'receiver', 'content', ...LABELS])}`);
  }
  return unflatten(flat);
}

/** An identifier's addresses are ignored: only the settings say where a peer is. */
function nameIn(identifier: Expression): string {
  const name = isList(identifier) && frameOf(identifier).slots.find(([slot]) => slot.toLowerCase() === 'name');
  return name ? textOf(name[1]) : refuse('expected (agent-identifier :name NAME@PLATFORM).');
}

function namesIn(set: Expression): string[] {
  const [head = '', ...identifiers] = isList(set) ? set : [];
  if (textOf(head).toLowerCase() !== 'set') refuse('expected (set (agent-identifier :name NAME@PLATFORM) ...).');
  return identifiers.map(nameIn);
}
