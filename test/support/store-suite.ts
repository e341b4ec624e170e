import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';

export const bytes = (...values) => Uint8Array.from(values);
const plain = (rows) => rows.map(([key, value]) => [key, [...value]]);

/** What every store must do. */
export function storeSuite(create) {
  async function open() {
    const store = await create();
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
}
