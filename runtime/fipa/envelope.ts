import type { Message } from '../acl/message.ts';
import { decodeUtf8OrLatin1 } from './charset.ts';
import { writeDate } from './date.ts';
import type { UrlOf } from './flat.ts';
import { addressFrom, fipaNameOf } from './names.ts';
import { childrenOf, escapeXml, parseXml, type XmlElement } from './xml.ts';

/* FIPA SC00085. */

export interface Envelope {
  /** Those of the message's receivers that this copy is for. */
  readonly intended: readonly string[];
  readonly representation: string | undefined;
  readonly charset: string | undefined;
}

/** For a message whose payload has `length` bytes. */
export function writeEnvelope(message: Message, envelope: Envelope, length: number, urlOf: UrlOf): string {
  const { sender: from, receivers: to } = message;
  const { intended, representation, charset } = envelope;
  // One element for each agent: of several in one, JADE keeps only the last.
  const naming = (element: string, names: readonly string[]): string =>
    names.map((name) => `<${element}>${identifier(fipaNameOf(name), urlOf(name))}</${element}>`).join('');
  return (
    `<?xml version="1.0"?>\n<envelope><params index="1">${naming('to', to)}${naming('from', [from])}` +
    `<acl-representation>${representation}</acl-representation><payload-length>${length}</payload-length>` +
    `<payload-encoding>${charset}</payload-encoding><date>${writeDate(Date.now())}</date>` +
    `${naming('intended-receiver', intended)}</params></envelope>`
  );
}

function identifier(name: string, url: string | undefined): string {
  // JADE reads an envelope byte by byte, whatever its encoding.
  const ascii = escapeXml(name).replace(/[^ -~]/gu, (character) => `&#${character.codePointAt(0)};`);
  const addresses = url ? `<addresses><url>${escapeXml(url)}</url></addresses>` : '';
  return `<agent-identifier><name>${ascii}</name>${addresses}</agent-identifier>`;
}

/** JADE writes the low byte of each character of a name, and escapes nothing. Only the receivers' names are needed. */
function mended(bytes: Uint8Array): string {
  const mendName = (name: string): string => name.replace(/[<>]/g, escapeXml).replace(/[^\t\n\r -\uffff]/g, '?');
  return decodeUtf8OrLatin1(bytes)
    .replace(/&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-f]+);)/gi, '&amp;')
    .replace(/(?<=<name>)(?!\s*<!\[CDATA\[).{0,512}?(?=<\/name>)/gs, mendName);
}

/** Each platform on the way may add a `params`, and the one with the highest index wins. */
export function readEnvelope(bytes: Uint8Array): Envelope {
  const root = parseXml(mended(bytes), 'envelope');
  const layers = childrenOf(root, 'params').sort((a, b) => Number(b.attributes.index) - Number(a.attributes.index));
  const latest = (name: string): XmlElement[] =>
    layers.map((layer) => childrenOf(layer, name)).find((elements) => elements.length > 0) ?? [];
  const namesIn = (name: string): string[] =>
    latest(name)
      .flatMap((element) => childrenOf(element, 'agent-identifier'))
      .map((agent) => addressFrom(childrenOf(agent, 'name')[0]?.text.trim() ?? ''));
  const intended = namesIn('intended-receiver');
  return {
    intended: intended.length > 0 ? intended : namesIn('to'),
    representation: latest('acl-representation')[0]?.text.trim(),
    charset: latest('payload-encoding')[0]?.text.trim(),
  };
}
