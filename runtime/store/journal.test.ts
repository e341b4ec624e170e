import { setImmediate as settle } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { VirtualClock } from '../base/virtual-clock.ts';
import { encodeCbor } from '../encoding/cbor.ts';
import { BYTES } from './codec.ts';
import { Journal } from './journal.ts';
import { MemoryStore } from './memory-store.ts';
import { sortable } from './store.ts';
import { defineTable } from './table.ts';

const ONE = Uint8Array.of(1);
const TWO = Uint8Array.of(2);

async function open(store = new MemoryStore()) {
  const clock = new VirtualClock(0, settle);
  const troubles = [];
  const journal = await Journal.open(store, 'p', clock);
  journal.troubleChanged.on((trouble) => troubles.push(trouble?.code));
  await clock.advance(0);
  const commit = vi.spyOn(store, 'commit');
  return { store, clock, journal, troubles, commit, batches: () => commit.mock.calls.map(([, , writes]) => writes) };
}

test('the writes of one run of the event loop commit together, and a lazy value is encoded once', async () => {
  const { journal, clock, batches } = await open();
  const encode = vi.fn(() => TWO);
  journal.put('a', ONE);
  journal.put('b', encode);
  journal.put('b', encode);
  journal.delete('c');
  await clock.advance(0);
  expect(batches().map(Object.fromEntries)).toStrictEqual([{ a: ONE, b: TWO, c: undefined }]);
  expect(encode).toHaveBeenCalledOnce();
});

test('a key retracted before its commit never reaches the disk, and one retracted after is deleted', async () => {
  const { journal, clock, batches } = await open();
  journal.put('brief', ONE);
  journal.retract('brief');
  journal.put('kept', ONE);
  await clock.advance(0);
  journal.retract('kept');
  await clock.advance(0);
  expect(batches()).toEqual([[['kept', ONE]], [['kept', undefined]]]);
});

test('while a commit is under way, reads see it, and effects wait for it in order', async () => {
  const { journal, clock, commit } = await open();
  const seen = [];
  let finish: () => void;
  commit.mockReturnValueOnce(new Promise((resolve) => (finish = resolve)));
  journal.put('a', ONE);
  journal.afterCommit(() => seen.push('first'));
  await clock.advance(0);
  journal.afterCommit(() => seen.push('second'));
  await clock.advance(1000);
  expect([seen, await journal.get('a')]).toEqual([[], ONE]);
  journal.delete('a');
  expect(await journal.get('a')).toBeUndefined();
  finish();
  await clock.advance(0);
  expect(seen).toEqual(['first', 'second']);
});

test('a failed commit is reported once, and tried again before any later one', async () => {
  const { journal, clock, commit, store, troubles } = await open();
  const effect = vi.fn();
  commit.mockRejectedValueOnce(new Error('full')).mockRejectedValueOnce(new Error('full'));
  journal.put('a', ONE);
  journal.afterCommit(effect);
  await clock.advance(1000);
  journal.put('a', TWO);
  expect([troubles, journal.trouble.message]).toEqual([['storage'], expect.stringContaining('full')]);
  expect(effect).not.toHaveBeenCalled();
  await clock.advance(1000);
  expect([troubles, await store.get('p', 'a')]).toEqual([['storage', undefined], TWO]);
  expect(effect).toHaveBeenCalledOnce();
});

test('a journal whose partition was taken over writes nothing more', async () => {
  const { journal, clock, store } = await open();
  await store.claim('p');
  journal.put('a', ONE);
  await clock.advance(5000);
  expect([journal.trouble.code, await store.get('p', 'a')]).toEqual(['conflict', undefined]);
});

test('closing commits what is left, and may be repeated', async () => {
  const { journal, clock, store } = await open();
  journal.put('a', ONE);
  await clock.until(journal.close());
  await clock.until(journal.close());
  expect(await store.get('p', 'a')).toEqual(ONE);
});

test('closing rejects if the store refuses, and stops trying', async () => {
  const { journal, clock, commit } = await open();
  commit.mockRejectedValue(new Error('full'));
  journal.put('a', ONE);
  await expect(clock.until(journal.close())).rejects.toMatchObject({ code: 'storage' });
  await clock.advance(10_000);
  expect(commit).toHaveBeenCalledOnce();
});

test('a scan crosses pages, keeps to its prefix, and can start after a key', async () => {
  const { journal, clock } = await open();
  const keys = Array.from({ length: 8192 }, (_, index) => sortable(index));
  for (const key of keys) journal.put(`mail/${key}`, ONE);
  journal.put('mailbox', ONE);
  await clock.advance(0);
  const found = [];
  for await (const [key] of defineTable('mail', { codec: BYTES }).scan(journal, keys[9])) found.push(key);
  expect(found).toEqual(keys.slice(10));
});

test('data from a newer release is refused', async () => {
  const store = new MemoryStore();
  await store.commit('p', await store.claim('p'), [['format', encodeCbor(99)]]);
  await expect(open(store)).rejects.toThrow('newer release');
});
