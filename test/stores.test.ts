import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { LmdbStore } from '../runtime/nodejs/lmdb-store.ts';
import { MemoryStore } from '../runtime/store/memory-store.ts';
import { fromSortable, sortable } from '../runtime/store/store.ts';
import { scratch } from './support/command.ts';

const bytes = (...values) => Uint8Array.from(values);
const plain = (rows) => rows.map(([key, value]) => [key, [...value]]);

describe.each([
  ['MemoryStore', () => new MemoryStore()],
  ['LmdbStore', () => new LmdbStore(scratch())],
])('%s', (_, create) => {
  async function open() {
    const store = create();
    onTestFinished(() => store.close());
    const epoch = await store.claim('a');
    return { store, commit: (...writes) => store.commit('a', epoch, writes) };
  }

  test('tells an empty value from a missing one', async () => {
    const { store, commit } = await open();
    await commit(['empty', bytes()], ['gone', bytes(1)], ['gone', undefined], ['never', undefined]);
    expect(await store.get('a', 'empty')).toHaveLength(0);
    expect([await store.get('a', 'gone'), await store.get('a', 'never')]).toEqual([undefined, undefined]);
  });

  test('keeps its own copy of what was written, and what was read stays as it was', async () => {
    const { store, commit } = await open();
    const value = new Uint8Array(100_000).fill(1);
    await commit(['big', value], ['next', new Uint8Array(100_000).fill(2)]);
    value.fill(9);
    const read = [await store.get('a', 'big'), (await store.range('a', '', '', 2))[0][1]];
    await store.get('a', 'next');
    for (const fill of [3, 4, 5]) await commit(['big', new Uint8Array(100_000).fill(fill)]);
    expect(read.map((copy) => [...new Set(copy)])).toEqual([[1], [1]]);
  });

  test('keeps partitions apart', async () => {
    const { store, commit } = await open();
    await store.commit('ab', await store.claim('ab'), [['key', bytes(2)]]);
    await commit(['key', bytes(1)]);
    expect(plain(await store.range('a', '', '', 10))).toEqual([['key', [1]]]);
    expect(await store.get('b', 'key')).toBeUndefined();
  });

  test('rejects a stale epoch, and writes nothing', async () => {
    const { store, commit } = await open();
    await store.claim('a');
    await expect(commit(['key', bytes(1)])).rejects.toMatchObject({ code: 'conflict' });
    expect(await store.get('a', 'key')).toBeUndefined();
  });

  test('gives any range as a sorted map would', async () => {
    const { store } = await open();
    const key = fc.string({ unit: fc.constantFrom('a', 'b', '/', '-', '~'), maxLength: 3 });
    const writes = fc.array(fc.tuple(key.filter(Boolean), fc.option(fc.nat(255), { nil: undefined })), {
      size: 'medium',
    });
    let runs = 0;
    const property = fc.asyncProperty(
      writes,
      key,
      key,
      fc.integer({ min: 1, max: 20 }),
      async (all, prefix, after, limit) => {
        const partition = `run-${++runs}`;
        const rows = all.map(([name, value]) => [name, value === undefined ? undefined : bytes(value)]);
        await store.commit(partition, await store.claim(partition), rows);
        const expected = [...new Map(rows)]
          .filter(([name, value]) => value && name.startsWith(prefix) && name > after)
          .sort(([a], [b]) => (a < b ? -1 : 1));
        expect(plain(await store.range(partition, prefix, after, limit))).toEqual(plain(expected.slice(0, limit)));
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });
});

test('LMDB keeps rows from one opening to the next, in files private to their owner', async () => {
  const folder = scratch();
  const first = new LmdbStore(folder);
  await first.commit('a', await first.claim('a'), [['key', bytes(1)]]);
  await first.close();
  const second = new LmdbStore(folder);
  expect([...(await second.get('a', 'key'))]).toEqual([1]);
  await second.close();
  expect(readdirSync(folder).map((file) => statSync(join(folder, file)).mode & 0o777)).toEqual([0o600, 0o600]);
});

test('LMDB names the folder whose file is not a database', () => {
  const folder = scratch();
  writeFileSync(join(folder, 'midge.mdb'), 'x'.repeat(20_000));
  expect(() => new LmdbStore(folder)).toThrow(`cannot open the data in ${folder}`);
});

describe('an LMDB file that ends early', () => {
  /** The file after each of some commits of small and large rows, and how many rows it then held. */
  async function* history() {
    const folder = scratch();
    const store = new LmdbStore(folder);
    onTestFinished(() => store.close());
    const epoch = await store.claim('a');
    const write = fc.tuple(fc.nat(150), fc.constantFrom(-1, -1, 300, 300, 300, 9000, 60_000));
    for (const writes of fc.sample(fc.array(write, { minLength: 1, maxLength: 200, size: 'max' }), {
      seed: 1,
      numRuns: 40,
    })) {
      await store.commit(
        'a',
        epoch,
        writes.map(([key, size]) => [`${key}`, size < 0 ? undefined : Buffer.alloc(size, 1)]),
      );
      yield [readFileSync(join(folder, 'midge.mdb')), await store.range('a', '', '', 1000)];
    }
  }

  /** Whether the file was refused. If it was not, it must hold all its rows and take another. */
  async function isRefused(contents, rows) {
    const folder = scratch();
    const path = join(folder, 'midge.mdb');
    writeFileSync(path, contents);
    const store = await Promise.resolve()
      .then(() => new LmdbStore(folder))
      .catch((error) => error);
    if (store instanceof Error) {
      expect(store.message).toContain('midge.mdb is cut short');
      expect([readdirSync(folder), readFileSync(path).equals(contents)]).toEqual([['midge.mdb'], true]);
      return true;
    }
    const found = await store.range('a', '', '', 1000);
    expect(found.map(([key, value], index) => [key, value.equals(rows[index][1])])).toEqual(
      rows.map(([key]) => [key, true]),
    );
    await store.commit('a', await store.claim('a'), [['more', bytes(1)]]);
    await store.close();
    return false;
  }

  test('is refused untouched if it has lost data, and opens if it has lost only free pages', async () => {
    const nearTheEnd = new Set();
    for await (const [file, rows] of history()) {
      expect(await isRefused(file, rows)).toBe(false);
      for (const end of [1, 100, 4096, 8192]) expect(await isRefused(file.subarray(0, end), rows)).toBe(true);
      for (const lost of [100, 4096, 40_000]) nearTheEnd.add(await isRefused(file.subarray(0, -lost), rows));
    }
    expect(nearTheEnd).toEqual(new Set([true, false]));
  });
});

test('numbers in keys sort as numbers', () => {
  const property = fc.property(fc.maxSafeNat(), fc.nat(), (a, b) => {
    expect([sortable(a) < sortable(b), fromSortable(sortable(a))]).toEqual([a < b, a]);
  });
  fc.assert(property, { seed: 1 });
});
