import { expect, onTestFinished, test } from 'vitest';
import { PostgresRelay } from '../../gateway/cluster/postgres-relay.ts';
import { openDatabase } from '../../gateway/features/cluster/database.ts';
import { OWNERS, TO_LEAD } from '../../gateway/features/cluster/relay.ts';
import { encodeCbor } from '../../runtime/encoding/cbor.ts';
import { startPostgres } from '../support/postgres.ts';

test('a branch writes only while it owns every device that the row is for', async () => {
  const pool = await openDatabase((await startPostgres()).url);
  const lead = await pool.connect();
  onTestFinished(() => lead.release() ?? pool.end());
  const relay = new PostgresRelay(pool, () => undefined);
  const post = (name, branch, ...devices) => relay.post([TO_LEAD.keyOf(name), Uint8Array.of(1)], branch, devices);
  const give = (device, branch) =>
    lead.query("insert into midge_rows values ('gateway:' || $1, $2) on conflict (path) do update set value = $2", [
      OWNERS.keyOf(device),
      encodeCbor(branch),
    ]);
  await give('a', 'north');
  await give('b', 'north');
  expect(await post('owned', 'north', 'a', 'b')).toEqual([]);
  expect(await post('unknown', 'north', 'a', 'c')).toEqual(['c']);

  await lead.query('begin');
  await give('b', 'south');
  expect(await post('during the handover', 'north', 'a', 'b')).toEqual(['b']);
  expect(await post('too soon', 'south', 'b')).toEqual(['b']);
  await lead.query('commit');
  expect(await post('after the handover', 'north', 'b')).toEqual(['b']);
  expect(await post('taken over', 'south', 'b')).toEqual([]);

  expect((await relay.range(TO_LEAD.prefix, 10)).map(([key]) => key)).toEqual([
    `${TO_LEAD.prefix}owned`,
    `${TO_LEAD.prefix}taken over`,
  ]);
});
