import { expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../gateway/features/cluster/database.ts';
import { PostgresStore } from '../../gateway/features/cluster/postgres-store.ts';
import { LmdbStore } from '../../runtime/platform/node/lmdb/store.ts';
import { scratch } from '../support/command.ts';
import { startPostgres } from '../support/postgres.ts';
import { bytes, storeSuite } from '../support/store-suite.ts';

async function openPostgres() {
  const pool = await openDatabase((await startPostgres()).url);
  onTestFinished(() => pool.end());
  return new PostgresStore(pool);
}

storeSuite(openPostgres);

test.each([
  ['PostgreSQL', openPostgres],
  ['LMDB', () => new LmdbStore(scratch())],
])('a snapshot of %s does not see a commit that comes while it is being read', async (_, open) => {
  const store = await open();
  onTestFinished(() => store.close());
  const epoch = await store.claim('a');
  const setAll = (value) =>
    store.commit(
      'a',
      epoch,
      Array.from({ length: 3000 }, (_, key) => [`${key}`, bytes(value)]),
    );
  await setAll(1);
  const seen = [];
  for await (const [, [value]] of store.snapshot('a')) if (seen.push(value) % 1000 === 1) await setAll(2);
  expect(seen).toEqual(Array(3000).fill(1));
});

test('a commit that was given up for lost, and arrives after later ones, writes nothing', async () => {
  const pool = await openDatabase((await startPostgres()).url);
  onTestFinished(() => pool.end());
  let lost = null;
  const losingOne = (query, values) => {
    if (query.name !== 'commit' || lost) return pool.query(query, values);
    lost = query;
    return Promise.reject(new Error('timeout'));
  };
  const store = new PostgresStore({ query: losingOne });
  const epoch = await store.claim('a');
  await expect(store.commit('a', epoch, [['key', bytes(1)]])).rejects.toThrow('cannot write to the database: timeout');
  for (const value of [1, 2]) await store.commit('a', epoch, [['key', bytes(value)]]);
  await pool.query(lost);
  expect([...(await store.get('a', 'key'))]).toEqual([2]);
});
