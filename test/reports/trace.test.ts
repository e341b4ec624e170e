import { expect, test } from 'vitest';
import { TRACED_MESSAGES, Trace } from '../../gateway/features/trace/trace.ts';
import { pack } from '../../runtime/acl/cbor-form.ts';
import { OWNER } from '../../runtime/node/api/caller.ts';
import { Field } from '../support/field.ts';

function traceOf(...messages) {
  const trace = new Trace();
  for (const [sender, receivers, content] of messages)
    trace.add(pack({ performative: 'inform', sender, receivers: [receivers].flat(), content }), 0);
  return trace;
}

test('a command and its answer are each traced once, and an order without its content', async () => {
  const field = await Field.start();
  const message = { performative: 'request', receivers: ['observer@handheld'], content: { action: 'file', args: [] } };
  const { id } = await field.api('POST /v1/messages', { message, wait: 10_000 });
  const traced = async (query) => (await field.api('GET /v1/trace', query)).map(({ message }) => message);
  expect(await traced({ text: id })).toMatchObject([{ sender: 'observer@handheld', inReplyTo: id }, message]);
  await field.api('GET /v1/nodes/:node/agents/:name', { node: 'handheld', name: 'observer' });
  expect(await traced()).toHaveLength(2);
  const orders = await traced({ management: 'true', limit: 2 });
  expect(orders.map(({ content }) => content)).toEqual([undefined, { action: 'inspect' }]);
});

test('a limited token sees only what stays among its devices and the operators', () => {
  const trace = traceOf(
    ['a@north', 'ops@gateway', 'up'],
    ['ops@gateway', 'a@north', 'down'],
    ['a@south', 'ops@gateway', 'theirs'],
    ['a@south', 'a@north', 'across'],
    ['ops@gateway', ['a@north', 'a@south'], 'both'],
    ['ops@gateway', 'watch@gateway', 'a report from anywhere'],
    ['ops@gateway', 'ops@gateway', 'between operators'],
  );
  const seen = trace.read({ limit: 100 }, { reaches: (node) => node === 'north' });
  expect(seen.map(({ message }) => message.content)).toEqual(['down', 'up']);
});

test('it keeps a bounded number of messages, and no large content', () => {
  const small = Array.from({ length: TRACED_MESSAGES + 5 }, (_, index) => ['a@north', 'ops@gateway', index]);
  const entries = traceOf(...small, ['a@north', 'ops@gateway', 'x'.repeat(5000)]).read({ limit: 10_000 }, OWNER);
  expect(entries).toHaveLength(TRACED_MESSAGES);
  expect([entries[0].cut, entries[0].message.content, entries.at(-1).message.content]).toEqual(['large', undefined, 6]);
});

test('it is searched by action and content, and a number is not part of a longer one', () => {
  const trace = traceOf(
    ['ops@gateway', 'relay@n-1', { action: 'off' }],
    ['ops@gateway', 'relay@n-10', { action: 'pulse', args: { note: 'gate\nn-7 at Río Seco' } }],
    ['log@n-2', 'ops@gateway', { action: 'upload', args: 'x'.repeat(5000) }],
  );
  const found = (text) => trace.read({ limit: 10, text }, OWNER).map(({ number }) => number);
  const searches = ['n-1', '@n-1', 'n-10', 'off', 'rio seco', 'n-7', 'upload', 'relay', 'relay upload'];
  expect(searches.map(found)).toEqual([[1], [1], [2], [1], [2], [2], [3], [2, 1], []]);
});

test('its pages miss and repeat nothing while more messages come', () => {
  const message = (index) => ['a@north', 'ops@gateway', index];
  const trace = traceOf(...[1, 2, 3, 4, 5].map(message));
  const page = (before) => trace.read({ limit: 2, before }, OWNER).map(({ number }) => number);
  expect(page()).toEqual([5, 4]);
  trace.add(pack({ performative: 'inform', sender: 'a@north', receivers: ['ops@gateway'] }), 0);
  expect([page(4), page(2), page(1), page(99)]).toEqual([[3, 2], [1], [], [6, 5]]);
});
