import type { Message } from '../acl/message.ts';
import { quote, refuse, suggest } from '../base/errors.ts';
import { emptyFlat, flatten, LABELS, NO_URLS, onceEach, textContent, type UrlOf, unflatten } from './flat.ts';
import { fipaNameOf } from './names.ts';
import { attribute, childrenOf, escapeXml, parseXml, type XmlElement } from './xml.ts';

/* FIPA SC00071. */

export function writeXml(message: Message, urlOf: UrlOf = NO_URLS): string {
  const flat = flatten(message);
  const identifier = (name: string): string => {
    const url = urlOf(name);
    const addresses = url ? `<addresses><url href=${attribute(url)}/></addresses>` : '';
    return `<agent-identifier><name id=${attribute(fipaNameOf(name))}/>${addresses}</agent-identifier>`;
  };
  const element = (name: string, inside: string): string => `<${name}>${inside}</${name}>`;
  const lines = [element('sender', identifier(message.sender))];
  // JADE reads only one agent from each of these.
  for (const receiver of flat.receivers) lines.push(element('receiver', identifier(receiver)));
  if (flat.replyTo.length > 0) lines.push(element('reply-to', flat.replyTo.map(identifier).join('')));
  const text = textContent(flat);
  if (text !== undefined) lines.push(element('content', escapeXml(text)));
  for (const [label, value] of flat.labels)
    lines.push(label === 'reply-by' ? `<reply-by time="${value}"/>` : element(label, escapeXml(value)));
  for (const [name, value] of flat.params)
    lines.push(`<user-defined href="X-${name}">${escapeXml(value)}</user-defined>`);
  return `<fipa-message act="${flat.performative}">\n  ${lines.join('\n  ')}\n</fipa-message>`;
}

/** @param sender stands in for any that the message names */
export function readXml(source: string, sender?: string): Message {
  const { attributes, children } = parseXml(source, 'fipa-message');
  const flat = emptyFlat(attributes.act ?? refuse('<fipa-message> needs an act, such as act="request".'));
  const checkIsNew = onceEach();
  if (attributes['conversation-id'] !== undefined) flat.labels.set('conversation-id', attributes['conversation-id']);
  for (const element of children) {
    const name = element.name === 'user-defined' ? `X-${paramNameOf(element)}` : element.name;
    if (name !== 'receiver' && name !== 'reply-to') checkIsNew(name);
    if (name === 'sender') flat.sender = namesIn(element)[0];
    else if (name === 'receiver') flat.receivers.push(...namesIn(element));
    else if (name === 'reply-to') flat.replyTo.push(...namesIn(element));
    else if (name === 'content') flat.content = textIn(element);
    else if (LABELS.includes(name)) flat.labels.set(name, element.attributes.time ?? textIn(element));
    else if (name.startsWith('X-')) flat.params.set(name.slice(2), textIn(element));
    else refuse(`unknown element ${quote(name)}. ${suggest(name, ['sender', 'receiver', 'content', ...LABELS])}`);
  }
  return unflatten({ ...flat, sender: sender ?? flat.sender });
}

const paramNameOf = ({ attributes }: XmlElement): string =>
  attributes.href?.replace(/^X-/i, '') ?? refuse('<user-defined> needs its name in href.');

function textIn({ name, attributes, children, text }: XmlElement): string {
  if (children.length > 0) refuse(`<${name}> holds elements. Write "<" as &lt;, or use CDATA.`);
  if (attributes.href && name !== 'user-defined') refuse(`the href of <${name}> is not followed. Give its text.`);
  return text;
}

function namesIn(element: XmlElement): string[] {
  if (element.text.trim() || element.children.some(({ name }) => name !== 'agent-identifier'))
    refuse(`<${element.name}> holds only <agent-identifier><name id="NAME@NODE"/></agent-identifier>.`);
  return childrenOf(element, 'agent-identifier').map((identifier) => {
    const [name] = childrenOf(identifier, 'name');
    return name ? (name.attributes.id ?? name.attributes.refid ?? name.text.trim()) : refuse('an agent has no <name>.');
  });
}
