import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { LmdbStore } from '../runtime/platform/node/lmdb/store.ts';
import { MemoryStore } from '../runtime/store/memory-store.ts';
import { fromSortable, sortable } from '../runtime/store/store.ts';
import { scratch } from './support/command.ts';
import { bytes, storeSuite } from './support/store-suite.ts';

describe.each([
  ['MemoryStore', () => new MemoryStore()],
  ['LmdbStore', () => new LmdbStore(scratch())],
])('%s', (_, create) => storeSuite(create));

test('LMDB keeps rows from one opening to the next, in files private to their owner', async () => {
  const folder = scratch();
  const first = new LmdbStore(folder);
  await first.commit('a', await first.claim('a'), [['key', bytes(1)]]);
  await first.close();
  const second = new LmdbStore(folder);
  expect([...(await second.get('a', 'key'))]).toEqual([1]);
  await second.close();
  expect(readdirSync(folder).map((file) => statSync(join(folder, file)).mode & 0o777)).toEqual(Array(4).fill(0o600));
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
