import { setImmediate as settle } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { VirtualClock } from '../../../runtime/base/virtual-clock.ts';
import { RECORD } from '../../../runtime/store/codec.ts';
import { Journal } from '../../../runtime/store/journal.ts';
import { MemoryStore } from '../../../runtime/store/memory-store.ts';
import { defineTable } from '../../../runtime/store/table.ts';
import { PendingCommands } from './pending-commands.ts';

const install = { thread: '7p.5-3fa2c1', action: 'install', agent: 'scout', rollout: 7, isDelta: false };
const visiting = { ...install, via: 'c' };

/** The agents of `a` and `b` are visiting `c`, whose own is at home. One rollout has sent an order to each. */
async function storedByFirstRelease() {
  const clock = new VirtualClock(0, settle);
  const journal = await Journal.open(new MemoryStore(), 'gateway', clock);
  for (const [home, command] of Object.entries({ a: visiting, b: visiting, c: install }))
    defineTable('errands', { codec: RECORD }).put(journal, home, { trust: 0, open: [command] });
  await clock.advance(0);
  const commands = new PendingCommands({ journal });
  await commands.restore();
  return commands;
}

test('an answer finds its stored order, though one node has several from the same rollout', async () => {
  const commands = await storedByFirstRelease();
  expect(['7p.5-3fa2c1 a', '7p.5-3fa2c1 b', '7p.5-3fa2c1'].map((id) => commands.find('c', id))).toEqual([
    ['a', visiting],
    ['b', visiting],
    ['c', install],
  ]);
});

test('only the node that was sent an order can answer it, and only once', async () => {
  const commands = await storedByFirstRelease();
  const answered = (from, id) => commands.find(from, id)[1];
  expect([answered('b', '7p.5-3fa2c1 a'), answered('a', '7p.5-3fa2c1')]).toEqual([undefined, undefined]);
  commands.close(...commands.find('c', '7p.5-3fa2c1 a'));
  expect([answered('c', '7p.5-3fa2c1 a'), answered('c', '7p.5-3fa2c1 b')]).toEqual([undefined, visiting]);
});
