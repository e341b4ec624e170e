import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { messageFromJson } from '../../runtime/acl/json-form.ts';
import { PERFORMATIVES, PRIORITIES } from '../../runtime/acl/message.ts';
import { MidgeError } from '../../runtime/base/errors.ts';
import { readBits, writeBits } from '../../runtime/fipa/bit-form.ts';
import { readPost, writePost } from '../../runtime/fipa/http-form.ts';
import { readKqml, writeKqml } from '../../runtime/fipa/kqml-form.ts';
import { readString, writeString } from '../../runtime/fipa/string-form.ts';
import { readXml, writeXml } from '../../runtime/fipa/xml-form.ts';
import { damaged, object, SEEDED, text, value } from '../support/arbitraries.ts';
import { jsonLines, midge } from '../support/command.ts';

/** Requests recorded to and from JADE 4.6.0, one character a byte, each with what JADE itself read from it. */
const RECORDINGS = jsonLines(readFileSync('test/bridge/jade-4.6.0.jsonl', 'utf8'));

const url = { host: '127.0.0.1:7778', pathname: '/acc' };
const urlOf = () => 'http://127.0.0.1:7778/acc';
const asText = (read, write) => ({
  read: (bytes) => read(Buffer.from(bytes).toString()),
  write: (message) => Buffer.from(write(message)),
});
const FORMS = {
  string: asText(readString, (message) => writeString(message, urlOf)),
  xml: asText(readXml, (message) => writeXml(message, urlOf)),
  kqml: asText(readKqml, writeKqml),
  bits: { read: readBits, write: (message) => writeBits(message, urlOf) },
  http: { read: (bytes) => readPost(bytes).message, write: (message) => writePost(message, { url, urlOf }) },
};
const CANNOT_CARRY = { xml: /control characters/, bits: /NUL/ };

const awkward = fc.string({ unit: fc.constantFrom(...'\\"\'`,()# \r\n<&:1aé🌡') });
const label = fc.oneof(text, awkward).filter(({ length }) => length <= 256);
const address = fc.constantFrom('a@b', '7@10.0.0.7:1099/JADE', 'é(&"<@温\\', 'x@kqml');
const addresses = fc.array(address, { minLength: 1, maxLength: 3 });
const messages = fc.record(
  {
    performative: fc.constantFrom(...PERFORMATIVES),
    sender: address,
    receivers: addresses,
    replyTo: addresses,
    content: fc.oneof(value, awkward, fc.constantFrom('(a "b c")', '(a  b)', '(a) (b)', '{"a":1}')),
    ...Object.fromEntries(['conversationId', 'replyWith', 'inReplyTo', 'ontology', 'encoding'].map((f) => [f, label])),
    language: fc.constant('json'),
    protocol: fc.constant('fipa-request'),
    replyBy: fc.integer({ min: 0, max: 2 ** 31 }).map((seconds) => new Date(seconds * 1001).toISOString()),
    params: fc.oneof(object, fc.constant({ kqml: 'ask-all', 'midge-text': 'x', 'X-a': 'b', sender: 'c' })),
    priority: fc.constantFrom(...PRIORITIES),
  },
  { requiredKeys: ['performative', 'sender', 'receivers'], noNullPrototype: true },
);
const plain = { performative: 'inform', sender: 'a@b', receivers: ['c@d'] };

test.each(RECORDINGS)('$name is read as JADE reads it', ({ request, intended, message }) => {
  expect(readPost(Buffer.from(request, 'latin1'))).toEqual({ intended, message: messageFromJson(message) });
});

describe.each(Object.entries(FORMS))('%s', (name, { read, write }) => {
  test('any message comes back the same, or is refused with the reason', () => {
    const roundTrip = (message) => {
      const { content } = message;
      const isStructured = content !== undefined && typeof content !== 'string' && !(content instanceof Uint8Array);
      let bytes = new Uint8Array();
      try {
        bytes = write(message);
      } catch (error) {
        return void expect(error.message).toMatch(CANNOT_CARRY[name] ?? /^$/);
      }
      expect(read(bytes)).toEqual(isStructured ? { ...message, language: 'json' } : message);
    };
    fc.assert(fc.property(messages, roundTrip), SEEDED);
  });

  test('damaged input is read or refused, and nothing else', () => {
    const samples = RECORDINGS.filter(({ name }) => !name.includes('latin1')).map(({ message }) =>
      write(messageFromJson(message)),
    );
    const isReadOrRefused = (bytes) => {
      try {
        return read(bytes).receivers.length > 0;
      } catch (error) {
        return error instanceof MidgeError;
      }
    };
    fc.assert(fc.property(damaged(fc.constantFrom(...samples)), isReadOrRefused), { ...SEEDED, numRuns: 1500 });
  });

  test('structured content in another language is refused', () => {
    expect(() => write({ ...plain, content: [1], language: 'fipa-sl0' })).toThrow(/goes as JSON/);
  });
});

test("a request keeps clear of JADE's faults", () => {
  const fields = { receivers: ['c@d', 'é@d'], conversationId: '1a2b', replyWith: 'é', params: { hops: '3' } };
  const request = Buffer.from(FORMS.http.write({ ...plain, ...fields, content: 'é🌡\\' })).toString();
  const body = request.slice(request.indexOf('\r\n\r\n') + 4);
  expect(request).toMatch(/\r\nContent-Type: multipart\/mixed; boundary="[\w-]+"\r\n/);
  expect(request).toContain(`Content-Length: ${Buffer.byteLength(body)}\r\n`);
  expect(body.match(/<intended-receiver>/g)).toHaveLength(2);
  expect(body).toMatch(/<payload-encoding>UTF-8<\/payload-encoding><date>\d{8}T\d{9}Z</);
  expect(body).toContain(':content #4"é🌡\\ :reply-with "é" :conversation-id "1a2b" :X-hops "3")\r\n--');
  expect(() => writeString({ ...plain, protocol: 'two words' })).toThrow(/one word/);
});

test('content may hold the boundary', () => {
  const content = Buffer.from(FORMS.http.write(plain)).toString();
  expect(FORMS.http.read(FORMS.http.write({ ...plain, content })).content).toBe(content);
});

test('a count of bytes is read as well as a count of code units', () => {
  const start = writeString(plain).slice(0, -1);
  for (const count of [2, 5]) expect(readString(`${start} :content #${count}"é温)`).content).toBe('é温');
});

test('KQML performatives are mapped both ways', () => {
  const source = '(ask-all :sender joe :receiver stock@pi :language Prolog :content (price ibm ?x))';
  const message = readKqml(source);
  expect(message).toMatchObject({ performative: 'query-ref', sender: 'joe@kqml', content: '(price ibm ?x)' });
  expect(writeKqml(message)).toBe(source);
  expect(writeKqml({ ...plain, performative: 'failure' })).toMatch(/^\(sorry /);
});

test.each([
  ':reply-with 17',
  ':in-reply-to (q 1)',
  ':reply-with "nil"',
  `:reply-with "it's#1"`,
  ':from ann :to bob :force tentative',
  ":content '(a b)",
  ":content (believes joe '(p ?x) 'q)",
  ':content "(a, b)"',
  `:content "(a ')"`,
  ':content "(5\\" nail)"',
])('KQML %s is written as it was read', (slots) => {
  const source = `(tell :sender a :receiver b ${slots})`;
  expect(writeKqml(readKqml(source))).toBe(source);
});

test('in KQML, nil asks for no reply', () => {
  expect(readKqml('(tell :sender a :receiver b :reply-with NIL)')).not.toHaveProperty('replyWith');
});

test('each receiver has an XML element of its own', () => {
  expect(writeXml({ ...plain, receivers: ['c@d', 'e@d'] }).match(/<receiver>/g)).toHaveLength(2);
});

test.each([
  [readXml, '<fipa-message act="inform"><reply-to>a@b</reply-to></fipa-message>', /holds only <agent-identifier>/],
  [readXml, '<!DOCTYPE a [<!ENTITY b "c">]><fipa-message act="inform"/>', /may not declare/],
  [readXml, '<!DOCTYPE a SYSTEM "a.dtd"><fipa-message act="inform">&b;</fipa-message>', /undefined entity/],
  [readXml, '<fipa-message act="inform"><content href="a.txt"/></fipa-message>', /not followed/],
  [readXml, '<a>'.repeat(100_000), /nested more than 16/],
  [readString, '('.repeat(100_000), /nested more than 64/],
  [readString, '(inform :content "a" :CONTENT "b")', /given twice/],
  [readString, '(inform :reply-by 20300230T000000000Z)', /must be a time/],
  [readKqml, '(standby :sender a :receiver b)', /no meaning in FIPA/],
  [readBits, Uint8Array.of(0xfa, 0x10, 8, 4, 0x15, 0), /code tables/],
])('bad input %# is refused with its cause', (read, input, cause) => {
  expect(() => read(input)).toThrow(cause);
});

test('midge acl passes a message through every form', async () => {
  const message = { ...plain, content: { é: [1, { $bytes: 'AAE=' }] }, language: 'json' };
  let input = Buffer.from(JSON.stringify(message));
  const forms = ['json', 'fipa-string', 'fipa-xml', 'fipa-bits', 'kqml', 'fipa-http', 'json'];
  for (const [index, to] of forms.slice(1).entries()) {
    const { stdout } = await midge(['acl', '--from', forms[index], '--to', to], { input, encoding: 'latin1' });
    input = Buffer.from(stdout, 'latin1');
  }
  expect(JSON.parse(input)).toEqual(message);
});
