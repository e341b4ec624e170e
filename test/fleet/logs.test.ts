import { expect, test } from 'vitest';
import { LogCursor } from '../../gateway/client/log-cursor.ts';
import { LogBuffer } from '../../runtime/host/log-buffer.ts';
import { Field } from '../support/field.ts';
import { PacketLink } from '../support/links.ts';

const textsOf = (lines) => lines.map(({ text }) => text);

test('a reader who comes back after a reboot gets the first lines, though there are more than it had read', async () => {
  const field = await Field.start({}, {}, PacketLink);
  const { world, handheld } = field;
  const cursor = new LogCursor();
  const write = (...texts) => texts.map((text) => handheld.up.node.services.log.add('observer', 'info', text));
  const read = async () =>
    cursor.advance(
      await field.api('GET /v1/nodes/:node/logs', { node: 'handheld', name: 'observer', ...cursor.query }),
    );
  write('a', 'b');
  expect(textsOf((await read()).lines)).toEqual(['a', 'b']);

  await handheld.reboot();
  const later = Array.from({ length: 20 }, (_, index) => `line ${index}`);
  write(...later);
  await world.pass(10_000);
  const { lines, isAnotherRun } = await read();
  expect([textsOf(lines), isAnotherRun]).toEqual([later, true]);
  expect(await read()).toEqual({ lines: [], isAnotherRun: false });
});

test('an agent that comes back to a node does not repeat its lines there', () => {
  const cursor = new LogCursor();
  const page = (run, ...numbers) => cursor.advance({ run, lines: numbers.map((number) => ({ number })) }).lines;
  expect([page(7, 1, 2), page(8, 1), page(7, 1, 2, 3)].map(({ length }) => length)).toEqual([2, 1, 1]);
  expect(cursor.query).toEqual({ after: 3, run: 7 });
});

test('a log says where it has dropped lines that its reader has not seen', () => {
  const log = new LogBuffer({ now: () => 0 });
  log.add('quiet', 'info', 'only');
  for (let number = 2; number <= 251; number++) log.add('chatty', 'info', String(number));
  expect(textsOf(log.read(10, 'chatty')).slice(0, 2)).toEqual([expect.stringContaining('were dropped'), '52']);
  expect(log.read(51, 'chatty')[0].text).toBe('52');

  for (let agent = 0; agent < 2100; agent++) log.add(`other-${agent}`, 'info', 'x'.repeat(1000));
  expect(textsOf(log.read(0, 'quiet'))).toEqual([expect.stringContaining('were dropped')]);
  expect(log.read(1, 'quiet')).toEqual([]);
});
