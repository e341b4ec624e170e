import type { Pool } from 'pg';
import { Emitter } from '../../../runtime/base/emitter.ts';
import { staleEpoch } from '../../../runtime/store/memory-store.ts';
import { type CopyableStore, PAST_ALL_KEYS, type Row, type Store, type Write } from '../../../runtime/store/store.ts';
import { writeFailure } from './relay.ts';

const PAGE = 1024;

/** Partition and key share one column, or the planner may walk a whole partition to find a few keys. */
export const pathOf = (partition: string, key: string): string => `${partition}:${key}`;

const RANGE = `
  select substr(path, length($1::text) + 1), value from midge_rows
  where path >= $2 and path > $3 and path < $4 order by path limit $5`;

/*
 * One statement, so that a gateway which is paused halfway holds no lock. The lock on the epoch makes a claim wait for a
 * commit that is under way, and any later commit see the claim. Attempts are numbered, because one that timed out
 * may still arrive, and would overwrite later commits.
 */
const COMMIT = `
  with fence as (update midge_partitions set attempt = $8 where name = $1 and epoch = $2 and attempt < $8 returning 1),
  put as (
    insert into midge_rows select path, substring($6::bytea from start for length)
    from unnest($3::text[], $4::int[], $5::int[]) as given (path, start, length) where exists (select from fence)
    on conflict (path) do update set value = excluded.value),
  gone as (delete from midge_rows where path = any ($7::text[]) and exists (select from fence))
  select from fence`;

/** A store that several gateways can reach, and that only the last to claim it can write to. */
export class PostgresRows implements Store {
  /** A commit has found that another gateway has claimed the store. */
  readonly fenced = new Emitter();
  #attempts = 0;
  #reading: { readonly paths: string[]; readonly values: Promise<Map<string, Buffer>> } | undefined;

  /** @param database a pool or one connection, which the caller closes */
  constructor(private readonly database: Pick<Pool, 'query'>) {}

  async claim(partition: string): Promise<number> {
    const { rows } = await this.database.query(
      'insert into midge_partitions values ($1, 1, 0) on conflict (name) do update set epoch = midge_partitions.epoch + 1, attempt = 0 returning epoch',
      [partition],
    );
    return rows[0].epoch;
  }

  /** Reads that are asked for together, as for a page of reports, share one query. */
  async get(partition: string, key: string): Promise<Uint8Array | undefined> {
    const path = pathOf(partition, key);
    if (!this.#reading) {
      const paths: string[] = [];
      this.#reading = { paths, values: new Promise(process.nextTick).then(() => this.#readAll(paths)) };
    }
    this.#reading.paths.push(path);
    return (await this.#reading.values).get(path);
  }

  async range(partition: string, prefix: string, after: string, limit: number): Promise<Row[]> {
    const values = [...['', prefix, after, prefix + PAST_ALL_KEYS].map((key) => pathOf(partition, key)), limit];
    return (await this.database.query<[string, Buffer]>({ name: 'range', text: RANGE, values, rowMode: 'array' })).rows;
  }

  async commit(partition: string, epoch: number, writes: readonly Write[]): Promise<void> {
    const last = [...new Map(writes)].map(([key, value]): Write => [pathOf(partition, key), value]);
    const puts = last.filter((write): write is [string, Uint8Array] => write[1] !== undefined);
    const lengths = puts.map(([, value]) => value.length);
    let end = 1;
    const starts = lengths.map((length) => {
      end += length;
      return end - length;
    });
    // One buffer is sent as binary. An array of buffers would be sent in hex.
    const bytes = Buffer.concat(puts.map(([, value]) => value));
    const deleted = last.filter(([, value]) => value === undefined).map(([path]) => path);
    const values = [partition, epoch, puts.map(([path]) => path), starts, lengths, bytes, deleted, ++this.#attempts];
    const { rowCount } = await this.database.query({ name: 'commit', text: COMMIT, values }).catch(writeFailure);
    if (rowCount !== 0) return;
    this.fenced.emit();
    throw staleEpoch();
  }

  async close(): Promise<void> {}

  async #readAll(paths: string[]): Promise<Map<string, Buffer>> {
    this.#reading = undefined;
    const text = 'select path, value from midge_rows where path = any ($1::text[])';
    return new Map(
      (await this.database.query<[string, Buffer]>({ name: 'get', text, values: [paths], rowMode: 'array' })).rows,
    );
  }
}

export class PostgresStore extends PostgresRows implements CopyableStore {
  constructor(private readonly pool: Pool) {
    super(pool);
  }

  async *snapshot(partition: string): AsyncGenerator<Row> {
    const connection = await this.pool.connect();
    const pageAfter = (key: string): Promise<Row[]> => new PostgresRows(connection).range(partition, '', key, PAGE);
    try {
      await connection.query('begin isolation level repeatable read read only');
      for (let rows = await pageAfter(''); rows.length > 0; rows = await pageAfter((rows.at(-1) as Row)[0]))
        yield* rows;
    } finally {
      // Closing the connection ends the transaction, whatever state it is in.
      connection.release(true);
    }
  }
}
