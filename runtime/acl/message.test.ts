import { deepStrictEqual } from 'node:assert';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { damaged, object, SEEDED, text, value } from '../../test/support/arbitraries.ts';
import { toHex } from '../encoding/bytes.ts';
import { decodeCbor, encodeCbor } from '../encoding/cbor.ts';
import { stringifyJson } from '../encoding/json.ts';
import { decodeMessage, encodeMessage, messageFromItem, messageToItem } from './cbor-form.ts';
import { messageFromJson } from './json-form.ts';
import { checkMessage, PERFORMATIVES, PRIORITIES } from './message.ts';
import { bounce, replyTo } from './replies.ts';

const address = fc.constantFrom('a@b', 'ops@gateway', 'probe@10.0.0.7:1099/JADE', 'é@ü');
const addresses = fc.array(address, { minLength: 1, maxLength: 3 });
const label = text.filter(({ length }) => length <= 256);
const moment = fc.oneof(
  fc.date({ min: new Date('1900'), max: new Date('9999'), noInvalidDate: true }).map((date) => date.toISOString()),
  fc.constantFrom('2030-01-31T12:00Z', '2030-01-31T12:00:00+05:30'),
);
const message = fc.record(
  {
    performative: fc.constantFrom(...PERFORMATIVES),
    sender: address,
    receivers: addresses,
    content: value,
    replyTo: addresses,
    conversationId: label,
    replyWith: label,
    inReplyTo: label,
    replyBy: moment,
    protocol: label,
    ontology: label,
    language: label,
    encoding: label,
    params: object,
    priority: fc.constantFrom(...PRIORITIES),
  },
  { requiredKeys: ['performative', 'sender', 'receivers'], noNullPrototype: true },
);
const PLAIN = { performative: 'request', sender: 'a@b', receivers: ['c@d'] };

test('any message comes back unchanged from CBOR, from CBOR with a name table, and from JSON', () => {
  fc.assert(
    fc.property(message, (input) => {
      deepStrictEqual(decodeMessage(encodeMessage(input)), input);
      deepStrictEqual(messageFromJson(JSON.parse(stringifyJson(input))), input);
      const table = [];
      const shorten = (name) => (name.length % 2 ? name : table.push(name) - 1);
      const bytes = encodeCbor(messageToItem(input, { shorten }));
      deepStrictEqual(
        messageFromItem(decodeCbor(bytes), (index) => table[index]),
        input,
      );
    }),
    SEEDED,
  );
});

test('the CBOR form, which stored mail and other nodes rely on, stays as it is', () => {
  expect(toHex(encodeMessage({ ...PLAIN, content: { n: 1 }, priority: 'urgent' }))).toBe(
    'a5 0013 0163614062 0263634064 03a1616e01 0e01'.replaceAll(' ', ''),
  );
});

test('a field that is undefined is left out', () => {
  expect(decodeMessage(encodeMessage({ ...PLAIN, replyBy: undefined, content: undefined }))).toStrictEqual(PLAIN);
});

/** Any message that is accepted must also survive being stored and passed on. */
function expectRefusedOrSound(read) {
  let accepted: unknown;
  try {
    accepted = read();
  } catch (error) {
    expect(error.code, error.stack).toBe('bad-input');
    return;
  }
  deepStrictEqual(decodeMessage(encodeMessage(accepted)), accepted);
}

test('damaged CBOR is refused as bad input, or is a sound message', () => {
  fc.assert(
    fc.property(damaged(message.map(encodeMessage)), (bytes) => expectRefusedOrSound(() => decodeMessage(bytes))),
    { ...SEEDED, numRuns: 1500 },
  );
});

test('any value in any field is refused as bad input, or makes a sound message', () => {
  const field = fc.constantFrom(...Object.keys(PLAIN), 'replyTo', 'replyBy', 'protocol', 'params', 'priority', 'other');
  const hostile = fc.oneof(value, fc.constantFrom({ toString: 1 }, [{ toString: 1 }], '2030-13-01T00:00Z', -0));
  fc.assert(
    fc.property(field, fc.nat(16), hostile, (name, key, part) => {
      expectRefusedOrSound(() => messageFromJson({ ...JSON.parse(stringifyJson({ ...PLAIN, [name]: part })) }));
      expectRefusedOrSound(() => decodeMessage(encodeCbor(messageToItem(PLAIN).set(key, part))));
      expectRefusedOrSound(() => decodeMessage(encodeCbor(new Map([[part, 1]]))));
    }),
    { ...SEEDED, numRuns: 1000 },
  );
});

test.each([
  [{ performative: 'reqest' }, 'Did you mean "request"?'],
  [{ receiver: 'c@d' }, 'Did you mean "receivers"?'],
  [{ receivers: ['c'] }, 'needs name@node, not "c"'],
  [{ receivers: [] }, 'must be a list of addresses'],
  [{ replyBy: '2030-02-30T00:00:00Z' }, 'must be a time with a zone'],
  [{ replyBy: '2030-01-01T00:00:00' }, 'must be a time with a zone'],
])('%j is refused with a next step', (fields, hint) => {
  expect(() => checkMessage({ ...PLAIN, ...fields })).toThrow(hint);
});

test('a reply follows replyTo and keeps the thread, but a bounce goes to the sender', () => {
  const question = { ...PLAIN, replyTo: ['e@f'], replyWith: 'r', conversationId: 'c', priority: 'bulk' };
  const thread = { sender: 'c@d', inReplyTo: 'r', conversationId: 'c', priority: 'bulk' };
  expect(replyTo(question, 'c@d', 'agree')).toStrictEqual({ ...thread, performative: 'agree', receivers: ['e@f'] });
  expect(bounce(question, 'c@d', { code: 'expired', message: 'late' })).toMatchObject({
    ...thread,
    receivers: ['a@b'],
    params: { delivery: 'expired' },
  });
});
