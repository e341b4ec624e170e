import { SaxesParser } from 'saxes';
import { refuse } from '../base/errors.ts';

export interface XmlElement {
  readonly name: string;
  readonly attributes: Readonly<Record<string, string | undefined>>;
  readonly children: XmlElement[];
  text: string;
}

const MAX_NESTING = 16;
const MAX_ELEMENTS = 8192;

/** No DTD is read, so an entity other than XML's own five is an error. */
export function parseXml(source: string, rootName: string): XmlElement {
  const parser = new SaxesParser();
  const document: XmlElement = { name: '', attributes: {}, children: [], text: '' };
  const open = [document];
  let count = 0;
  const addText = (text: string): void => {
    (open.at(-1) as XmlElement).text += text;
  };
  parser.on('error', (error) => refuse(`this is not well-formed XML: ${error.message.slice(0, 200).toWellFormed()}`));
  parser.on('doctype', (doctype) => doctype.includes('[') && refuse('XML may not declare entities or a DTD.'));
  parser.on('text', addText);
  parser.on('cdata', addText);
  parser.on('closetag', () => open.pop());
  parser.on('opentag', ({ name, attributes }) => {
    if (open.length > MAX_NESTING) refuse(`the XML is nested more than ${MAX_NESTING} deep.`);
    if (++count > MAX_ELEMENTS) refuse(`the XML has more than ${MAX_ELEMENTS} elements.`);
    const element = { name, attributes, children: [], text: '' };
    open.at(-1)?.children.push(element);
    open.push(element);
  });
  parser.write(source.trimStart()).close();
  const [root] = document.children;
  return root?.name === rootName ? root : refuse(`expected XML whose root is <${rootName}>.`);
}

export const childrenOf = ({ children }: XmlElement, name: string): XmlElement[] =>
  children.filter((child) => child.name === name);

const ESCAPES: Record<string, string> = { '<': '&lt;', '>': '&gt;', '&': '&amp;', '\r': '&#13;' };

/** A carriage return is escaped too, or a reader would drop it. */
export function escapeXml(text: string): string {
  if (/[^\t\n\r -\ufffd]/.test(text))
    refuse('XML cannot carry control characters. Send such content as bytes, or use another form.');
  return text.replace(/[<>&\r]/g, (character) => ESCAPES[character] as string);
}

export const attribute = (text: string): string => `"${escapeXml(text).replaceAll('"', '&quot;')}"`;
