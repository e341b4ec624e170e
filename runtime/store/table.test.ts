import { setImmediate as settle } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { VirtualClock } from '../base/virtual-clock.ts';
import { encodeCbor } from '../encoding/cbor.ts';
import { RECORD, TEXT } from './codec.ts';
import { Journal } from './journal.ts';
import { MemoryStore } from './memory-store.ts';
import { MemoryTable, NumberedMemoryTable } from './memory-table.ts';
import { ReadAhead } from './read-ahead.ts';
import { readerOf } from './reader.ts';
import { defineTable, defineValue, subkey } from './table.ts';

const NOTES = defineTable<string>('note', { codec: TEXT });
const COUNTS = defineTable<{ count: number; label?: string }>('count', { codec: RECORD });

async function open() {
  const [store, clock] = [new MemoryStore(), new VirtualClock(0, settle)];
  const journal = await Journal.open(store, 'p', clock);
  const commit = () => clock.advance(0);
  const keys = async () => (await store.range('p', '', 'format', 100)).map(([key]) => key);
  return { store, journal, commit, keys };
}

async function all<T>(entries: AsyncIterable<T>): Promise<T[]> {
  const found: T[] = [];
  for await (const entry of entries) found.push(entry);
  return found;
}

test('keys are the name, the owner and a number that sorts', async () => {
  const { journal, commit, keys } = await open();
  NOTES.put(journal, subkey('ann', 36), 'late');
  NOTES.under('ann').put(journal, 9, '');
  NOTES.put(journal, 'bob', 'alone');
  await commit();
  expect(await keys()).toEqual(['note/ann/00000000009', 'note/ann/00000000010', 'note/bob']);
  expect(await NOTES.under('ann').get(journal, 9)).toBe('');
  expect(await all(NOTES.under('ann').scanNumbered(journal, 9))).toEqual([[36, 'late']]);
  expect((await all(NOTES.scanByOwner(journal))).slice(1)).toEqual([
    ['ann', '00000000010', 'late'],
    ['bob', '', 'alone'],
  ]);
  await NOTES.under('ann').clear(journal);
  await commit();
  expect(await keys()).toEqual(['note/bob']);
});

test('a lazy row is stored as it is when the commit begins', async () => {
  const { journal, commit, store } = await open();
  const TOTAL = defineValue<number>('total');
  const row = { count: 1, label: undefined };
  COUNTS.put(journal, 'now', row);
  COUNTS.putLazy(journal, 'later', row);
  TOTAL.saver(journal, () => row.count)();
  row.count = 2;
  await commit();
  const reader = readerOf(store, 'p');
  expect([await COUNTS.get(reader, 'now'), await TOTAL.get(reader)]).toEqual([{ count: 1 }, 2]);
  expect(await store.get('p', 'count/later')).toEqual(new Uint8Array(encodeCbor({ count: 2 })));
});

test("reading ahead gives each owner's rows and no others", async () => {
  const { journal, commit } = await open();
  for (const key of ['ann/a', 'anna/b']) NOTES.put(journal, key, key);
  COUNTS.put(journal, 'ann', { count: 1 });
  await commit();
  const reader = new ReadAhead(journal);
  expect(await all(NOTES.under('ann').scan(reader))).toEqual([['a', 'ann/a']]);
  expect([await COUNTS.get(reader, 'ann'), await COUNTS.get(reader, 'an')]).toEqual([{ count: 1 }, undefined]);
});

test('tables in memory come back after a restart', async () => {
  const { journal, commit } = await open();
  const named = new MemoryTable(journal, COUNTS);
  named.set('kept', { count: 1 });
  named.set('gone', { count: 2 });
  expect([named.delete('gone'), named.delete('gone')]).toEqual([true, false]);
  new NumberedMemoryTable(journal, NOTES).set(40, 'forty');
  await commit();
  expect([...(await new MemoryTable(journal, COUNTS).restore())]).toEqual([['kept', { count: 1 }]]);
  expect([...(await new NumberedMemoryTable(journal, NOTES).restore())]).toEqual([[40, 'forty']]);
});
