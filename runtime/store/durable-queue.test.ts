import { setImmediate as settle } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { VirtualClock } from '../base/virtual-clock.ts';
import { DiskQueue, DurableQueue, numberOf } from './durable-queue.ts';
import { Journal } from './journal.ts';
import { MemoryStore } from './memory-store.ts';
import { defineTable, defineValue } from './table.ts';

const JOBS = defineTable<string>('job');

async function open() {
  const clock = new VirtualClock(0, settle);
  return { journal: await Journal.open(new MemoryStore(), 'p', clock), commit: () => clock.advance(0) };
}

test('what was not removed is replayed with its owner, and numbering goes on after it', async () => {
  const { journal, commit } = await open();
  const queue = new DurableQueue(journal, JOBS);
  const [, replaced, removed] = [
    queue.push('one', 'z/old'),
    queue.push('two'),
    queue.push('three'),
    queue.push('four', 'a'),
  ];
  await commit();
  queue.replace(replaced, 'second');
  queue.replace(removed, 'third');
  queue.remove(removed, true);
  queue.remove(queue.push('brief'));
  await commit();
  const restarted = new DurableQueue(journal, JOBS);
  const found = [];
  for await (const { ticket, owner, item } of restarted.replay()) found.push([numberOf(ticket), owner, item]);
  expect(found).toEqual([
    [2, '', 'second'],
    [4, 'a', 'four'],
    [1, 'z/old', 'one'],
  ]);
  expect(restarted.push('next')).toBe('job/00000000005');
});

test.each([
  ['one row', defineValue<[number, number]>('job')],
  ['two rows', { removed: defineValue<number>('job-erased'), last: defineValue<number>('job-count') }],
])('a queue on disk with its ends in %s keeps its order and its numbers', async (_, ends) => {
  const { journal, commit } = await open();
  const queue = await new DiskQueue(journal, JOBS, ends).restore();
  expect(['a', 'b', 'c', 'd'].map((item) => queue.push(item))).toEqual([1, 2, 3, 4]);
  queue.shift();
  JOBS.delete(journal, 3);
  await commit();
  const restarted = await new DiskQueue(journal, JOBS, ends).restore();
  expect([await restarted.peek(9), await restarted.peek(1, 3)]).toEqual([['b', undefined, 'd'], ['d']]);
  restarted.shift(4);
  await commit();
  expect(await JOBS.get(journal, 4)).toBeUndefined();
  expect((await new DiskQueue(journal, JOBS, ends).restore()).push('e')).toBe(5);
});
