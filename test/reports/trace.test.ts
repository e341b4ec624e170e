import { expect, test } from 'vitest';
import { TRACED_MESSAGES, Trace } from '../../gateway/trace.ts';
import { pack } from '../../runtime/acl/cbor-form.ts';
import { OWNER } from '../../runtime/node/caller.ts';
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
