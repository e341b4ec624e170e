import type { Message } from '../acl/message.ts';
import { quote, refuse, within } from '../base/errors.ts';
import { concatBytes, toHex, utf8 } from '../encoding/bytes.ts';
import { readBits, writeBits } from './bit-form.ts';
import { decodeAs, decodeLatin1 } from './charset.ts';
import { readEnvelope, writeEnvelope } from './envelope.ts';
import { NO_URLS, type UrlOf } from './flat.ts';
import { readString, writeString } from './string-form.ts';
import { readXml, writeXml } from './xml-form.ts';

/* FIPA SC00084: an envelope and a message, as the two parts of a POST. JADE takes only this exact layout. */

interface PayloadForm {
  readonly representation: string;
  read(bytes: Uint8Array, charset: string): Message;
  write(message: Message, urlOf: UrlOf): Uint8Array;
}

const PAYLOAD_FORMS = {
  'fipa-string': {
    representation: 'fipa.acl.rep.string.std',
    read: (bytes, charset) => readString(decodeAs(charset, bytes)),
    write: (message, urlOf) => utf8(writeString(message, urlOf)),
  },
  'fipa-xml': {
    representation: 'fipa.acl.rep.xml.std',
    read: (bytes, charset) => readXml(decodeAs(charset, bytes)),
    write: (message, urlOf) => utf8(writeXml(message, urlOf)),
  },
  'fipa-bits': { representation: 'fipa.acl.rep.bitefficient.std', read: readBits, write: writeBits },
} satisfies Record<string, PayloadForm>;

export interface PostOptions {
  readonly url: Pick<URL, 'host' | 'pathname'>;
  readonly form?: keyof typeof PAYLOAD_FORMS;
  readonly intended?: readonly string[];
  readonly urlOf?: UrlOf;
  /** Whole lines, each with its CRLF. */
  readonly headers?: string;
}

export interface Posted {
  readonly message: Message;
  readonly intended: readonly string[];
}

const USUAL_BOUNDARY = 'midge-7c1f09e2d4b8';

export function writePost(message: Message, options: PostOptions): Uint8Array {
  const { url, form = 'fipa-string', intended = message.receivers, urlOf = NO_URLS, headers = '' } = options;
  const { representation, write } = PAYLOAD_FORMS[form];
  const payload = write(message, urlOf);
  const envelope = writeEnvelope(message, { intended, representation, charset: 'UTF-8' }, payload.length, urlOf);
  const boundary = decodeLatin1(payload).includes(USUAL_BOUNDARY)
    ? toHex(crypto.getRandomValues(new Uint8Array(16)))
    : USUAL_BOUNDARY;
  const partOf = (type: string): string => `--${boundary}\r\nContent-Type: ${type}\r\n\r\n`;
  const before = `${partOf('application/xml')}${envelope}\r\n${partOf(`${representation}; charset=UTF-8`)}`;
  const after = `\r\n--${boundary}--\r\n`;
  const head =
    `POST ${url.pathname} HTTP/1.1\r\nHost: ${url.host}\r\nCache-Control: no-cache\r\nMime-Version: 1.0\r\n` +
    `Content-Type: multipart/mixed; boundary="${boundary}"\r\nConnection: Keep-Alive\r\n${headers}` +
    `Content-Length: ${before.length + payload.length + after.length}\r\n\r\n`;
  return concatBytes(utf8(head + before), payload, utf8(after));
}

export function readBody(contentType: string, body: Uint8Array): Posted {
  const [, quoted, bare] = /boundary=(?:"([^"]{1,200})"|([^\s;]{1,200}))/i.exec(contentType) ?? [];
  const boundary = quoted ?? bare ?? refuse('expected a Content-Type of multipart/mixed, with a boundary.');
  const [envelopePart, payload] = partsOf(body, boundary);
  if (!envelopePart || !payload) refuse('expected two MIME parts: an envelope, and then a message.');
  const envelope = within('the envelope', () => readEnvelope(envelopePart));
  const { representation, charset = 'UTF-8' } = envelope;
  const form = Object.values(PAYLOAD_FORMS).find((known) => known.representation === representation);
  if (!form) refuse(`the acl-representation is ${quote(representation)}. Use fipa.acl.rep.string.std.`);
  const message = form.read(payload, charset);
  return { message, intended: envelope.intended.length > 0 ? envelope.intended : message.receivers };
}

function partsOf(body: Uint8Array, boundary: string): Uint8Array[] {
  const text = decodeLatin1(body);
  const delimiter = `\r\n--${boundary}`;
  const parts: Uint8Array[] = [];
  for (let start = text.indexOf(`--${boundary}`); start >= 0 && parts.length < 2; ) {
    const blank = text.indexOf('\r\n\r\n', start + 2);
    start = blank < 0 ? blank : text.indexOf(delimiter, blank + 2);
    if (start >= 0) parts.push(body.subarray(blank + 4, start));
  }
  return parts;
}

/** Reads a whole request, with its head. */
export function readPost(request: Uint8Array): Posted {
  const start = decodeLatin1(request.subarray(0, 16_384));
  const end = start.indexOf('\r\n\r\n');
  if (!start.startsWith('POST ') || end < 0) refuse('expected an HTTP POST request, whose lines end in CRLF.');
  const head = start.slice(0, end).replace(/\r\n[ \t]/g, ' ');
  if (/^transfer-encoding:/im.test(head)) refuse('a chunked request cannot be read here. Give a Content-Length.');
  return readBody(/^content-type:(.*)$/im.exec(head)?.[1] ?? '', request.subarray(end + 4));
}
