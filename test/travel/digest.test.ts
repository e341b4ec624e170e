import { mkdirSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testAgent } from '../../cli/testing/index.ts';
import { folder } from '../../device/drivers/folder.ts';
import { scratch } from '../support/command.ts';

test('the folder driver gives each new file once, in pages, whatever its date and encoding', async () => {
  const path = scratch();
  const port = await folder.call.open({ path, settle: 10 }, { folder: '.' });
  let { mark } = await port.call();
  const seen = {};
  const read = async () => {
    const page = await port.call({ after: mark });
    mark = page.mark;
    for (const { name, text } of page.documents) seen[name] = [...(seen[name] ?? []), text];
    return seen;
  };
  const files = {
    utf8: '\ufeffcafé',
    utf16: Buffer.from('\ufeffcafé', 'utf16le'),
    latin: Buffer.from('café au lait', 'latin1'),
    binary: Buffer.of(1, 0, 2),
    '.partial': 'x',
    ...Object.fromEntries(Array.from({ length: 10 }, (_, number) => [`n${number}`, 'n'])),
  };
  mkdirSync(join(path, 'folder'));
  symlinkSync(join(path, 'utf8'), join(path, 'link'));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(path, name), content);
  utimesSync(join(path, 'n0'), 0, 0);
  const numbered = Object.fromEntries(Array.from({ length: 10 }, (_, number) => [`n${number}`, ['n']]));
  const expected = { utf8: ['café'], utf16: ['café'], latin: ['café au lait'], binary: [''], ...numbered };
  await expect.poll(async () => Object.keys(await read()).length).toBe(14);
  expect(await read()).toEqual(expected);
});

test("digest sends what fits each subscriber's query in batches, once, across a restart", async () => {
  const all = [];
  const documents = ({ after }) => ({
    documents: after === null ? [] : all.slice(Number(after)),
    mark: `${all.length}`,
    hasMore: false,
  });
  const agent = await testAgent('firmware-bundles/digest', { calls: { documents }, config: { batchSize: 3 } });
  const add = (...texts) => all.push(...texts.map((text) => ({ name: `${text}.txt`, size: 1, modifiedAt: 0, text })));
  const batches = (conversation) =>
    agent.sent
      .filter(({ conversationId, content }) => conversationId === conversation && content?.documents)
      .map(({ content }) => content.documents.map(({ text }) => text));
  await agent.send({
    performative: 'subscribe',
    conversationId: 'floods',
    content: { field: 'text', contains: 'FLOOD' },
  });
  await agent.send({
    performative: 'subscribe',
    conversationId: 'roads',
    content: '{"field":"name","contains":"road"}',
  });
  add('flood 1', 'road', 'flood 2');
  await agent.advance(60_000);
  await agent.restart();
  add('flood 3', 'flood 4');
  await agent.advance(60_000);
  expect([batches('floods'), batches('roads')]).toEqual([[['flood 1', 'flood 2', 'flood 3']], []]);
  await agent.advance(3_600_000);
  await agent.send({ performative: 'cancel', conversationId: 'roads' });
  add('road 2');
  await agent.advance(2 * 3_600_000);
  expect([batches('floods').slice(1), batches('roads')]).toEqual([[['flood 4']], [['road']]]);
});
