import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { MIMEType } from 'node:util';
import { Dicer } from '@fastify/busboy';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { MidgeError, messageOf, quote, suggest } from '../../../runtime/base/errors.ts';
import { toBase64 } from '../../../runtime/encoding/bytes.ts';
import { isObject } from '../../../runtime/encoding/value.ts';
import { jsonIn } from '../../core/api/input.ts';

const PARTS = ['application/agent-attributes', 'application/agent-code', 'application/agent-state'] as const;

const BUNDLE_TYPES = ['application/cose', 'application/octet-stream'];
/** The first is `multipart/mixed` in all but name (RFC 2046, 5.1). The others are what `curl -F` can send. */
const MULTIPART_TYPES = ['application/agent', 'multipart/mixed', 'multipart/form-data'];

export function serveAgentUrls(app: FastifyInstance): void {
  app.addContentTypeParser([...BUNDLE_TYPES, ...MULTIPART_TYPES], { parseAs: 'buffer' }, readPostedAgent);
  // A browser that follows an agent's home URL shows no token. It is sent to the console, which signs it in.
  app.addHook('onRequest', ({ method, url, headers }, reply, done) => {
    const address = /^\/v1\/agents\/([\w-]+@[\w-]+)$/.exec(url)?.[1];
    const isBrowsing = method === 'GET' && !headers.authorization && headers.accept?.includes('text/html');
    if (address && isBrowsing) reply.redirect(`../../#/agents/${address}`);
    else done();
  });
}

/** Reads an agent that was posted in a form other than JSON into the fields of the JSON form. */
async function readPostedAgent({ headers }: FastifyRequest, body: Buffer): Promise<object> {
  const { essence, params } = new MIMEType(headers['content-type'] ?? '');
  if (BUNDLE_TYPES.includes(essence)) return { bundle: toBase64(body) };
  const parts = await partsOf(body, params.get('boundary'));
  const [attributes, code, state] = PARTS.map((type) => parts.get(type));
  if (!code)
    throw new MidgeError('bad-input', `the agent has no part of type ${PARTS[1]}, which holds its signed bundle.`);
  const fields = attributes ? jsonIn(attributes, 'the attributes part') : {};
  if (!isObject(fields)) throw new MidgeError('bad-input', 'the attributes must be a JSON object.');
  return { ...fields, bundle: toBase64(code), ...(state && { state: jsonIn(state, 'the state part') }) };
}

/** By media type. */
async function partsOf(body: Buffer, boundary: string | null): Promise<Map<string, Buffer>> {
  if (!boundary)
    throw new MidgeError('bad-input', 'the content type lacks its boundary: application/agent; boundary=...');
  // More parts than an agent can have are refused before any is read.
  if (body.toString('latin1').split(`\r\n--${boundary}`, PARTS.length + 3).length > PARTS.length + 2)
    throw new MidgeError('bad-input', `an agent has at most ${PARTS.length} parts.`);
  const parser = new Dicer({ boundary });
  const readings: Promise<[Record<string, string[]>, Buffer]>[] = [];
  parser.on('part', (part) => {
    const headers = {};
    part.on('header', (read) => Object.assign(headers, read));
    // A part fails only when the parser does, which is where that is reported.
    const reading = buffer(part).catch(() => Buffer.alloc(0));
    readings.push(reading.then((bytes) => [headers, bytes]));
  });
  const parts = await once(parser.end(body), 'finish')
    .then(() => Promise.all(readings))
    .catch((error) => {
      throw new MidgeError(
        'bad-input',
        `the parts cannot be read: ${messageOf(error)}. Lines between parts end in CR LF.`,
      );
    });
  const byType = new Map<string, Buffer>();
  for (const [headers, bytes] of parts) {
    const type = headers['content-type']?.[0]?.split(';')[0]?.trim().toLowerCase() ?? '';
    if (!PARTS.some((known) => known === type))
      throw new MidgeError('bad-input', `an agent has no part of type ${quote(type)}. ${suggest(type, PARTS)}`);
    if (byType.has(type)) throw new MidgeError('bad-input', `the agent has two parts of type ${type}.`);
    const isBase64 = headers['content-transfer-encoding']?.[0]?.toLowerCase() === 'base64';
    byType.set(type, isBase64 ? Buffer.from(bytes.toString(), 'base64') : bytes);
  }
  return byType;
}
