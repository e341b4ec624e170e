import type { Pool, PoolClient } from 'pg';
import type { Row } from '../../runtime/store/store.ts';
import { PARTITION } from '../core/identity.ts';
import { PostgresStore, pathOf } from '../features/cluster/postgres-store.ts';
import { OWNERS, type RelayStore } from '../features/cluster/relay.ts';

/** A notification's payload is a branch's id, or one of these. */
export const LEAD = 'lead';
/** Every gateway is to fetch the secrets again. */
export const NEW_SECRETS = 'secrets';

/*
 * One statement, so that a gateway which is paused halfway holds no lock. The shared locks make a handover wait for a
 * post that is under way. A row that the lead has locked is being handed over, so it counts as lost.
 */
const POST = `
  with owned as (select path from midge_rows where path = any ($1::text[]) and value = $2 for share skip locked),
  posted as (
    insert into midge_rows select $3, $4 where (select count(*) from owned) = cardinality($1::text[])
    on conflict (path) do update set value = excluded.value)
  select pg_notify('midge', '${LEAD}'), array(select unnest($1::text[]) except select path from owned) as lost`;

export const notify = (pool: Pool, reader: string): Promise<unknown> =>
  pool.query({ name: 'ring', text: "select pg_notify('midge', $1)", values: [reader] });

const OWNER_PATH = pathOf(PARTITION, OWNERS.prefix);

/** The relay's rows in PostgreSQL, whose notifications say when there are new ones. */
export class PostgresRelay implements RelayStore {
  #listener: PoolClient | undefined;

  /** @param onNotification is given the payload: who has rows to read */
  constructor(
    private readonly pool: Pool,
    private readonly onNotification: (reader: string) => void,
  ) {}

  range(prefix: string, limit: number): Promise<Row[]> {
    return new PostgresStore(this.pool).range(PARTITION, prefix, '', limit);
  }

  async post([key, value]: Row, branch: string, devices: readonly string[]): Promise<string[]> {
    const owners = devices.map((device) => OWNER_PATH + device);
    const values = [owners, OWNERS.codec.encode(branch), pathOf(PARTITION, key), value];
    const { rows } = await this.pool.query<{ lost: string[] }>({ name: 'post', text: POST, values });
    return rows.flatMap(({ lost }) => lost.map((path) => path.slice(OWNER_PATH.length)));
  }

  async delete(keys: readonly string[]): Promise<void> {
    const text = 'delete from midge_rows where path = any ($1::text[])';
    await this.pool.query({ name: 'delete', text, values: [keys.map((key) => pathOf(PARTITION, key))] });
  }

  /** Starts listening, unless it is already. @returns that connection, which is otherwise idle */
  async listen(): Promise<PoolClient> {
    if (this.#listener) return this.#listener;
    const client = await this.pool.connect();
    this.close();
    this.#listener = client;
    client.on('notification', ({ payload = '' }) => this.onNotification(payload));
    await client.query('listen midge');
    return client;
  }

  close(): void {
    this.#listener?.release(true);
    this.#listener = undefined;
  }
}
