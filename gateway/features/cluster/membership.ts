import { randomUUID } from 'node:crypto';
import type { Pool, PoolClient } from 'pg';
import type { Colleague } from './branches.ts';

/** By the database's clock, so the gateways' own need not agree. */
export const LEASE_MILLISECONDS = 4000;

export interface Lease extends Colleague {
  /** The addresses of the brokers that it was given. */
  readonly brokers: string;
  /** To how many of those. */
  readonly connected: number;
  /** By how many milliseconds its clock is ahead of the database's. */
  readonly skew: number;
}

/** A process that crashes closes its connection, and need not be waited for. */
const IS_RUNNING = 'expires_at >= now() and backend in (select pid from pg_stat_activity)';

const RENEW = `
  with lapsed as (delete from midge_gateways where id <> $1 and not (${IS_RUNNING})),
  renewed as (
    insert into midge_gateways as own (id, url, brokers, connected, skew, backend, expires_at)
    values (
      $1, $2, $3, $4, $5 - extract(epoch from now()) * 1000, pg_backend_pid(), now() + interval '${LEASE_MILLISECONDS} ms')
    on conflict (id) do update
    set connected = $4, skew = excluded.skew, backend = excluded.backend, expires_at = excluded.expires_at,
      joined_at = case when $6 or own.expires_at < now() then now() else own.joined_at end
    returning *)
  select id, url, brokers, connected, skew
  from (table renewed union all select * from midge_gateways where id <> $1 and ${IS_RUNNING}) as running
  order by joined_at, id`;

/**
 * The gateways that are running, each with a lease in the database. The one that has been there longest leads. That
 * only keeps two from trying at once: the store's epoch and the devices' owner rows are what keep them safe.
 */
export class Membership {
  readonly id = randomUUID();
  #isGivingWay = false;

  /** Goes to the back of the line, at the next renewal. */
  giveWay(): void {
    this.#isGivingWay = true;
  }

  /**
   * Renews this gateway's lease, which also ends with the connection.
   * @param connection one that nothing else waits on, or a wait would shorten the lease and pass for skew
   * @returns all that are running, the lead's first
   */
  async answer(connection: PoolClient, { url, brokers, connected }: Omit<Lease, 'id' | 'skew'>): Promise<Lease[]> {
    const values = [this.id, url, brokers, connected, Date.now(), this.#isGivingWay];
    this.#isGivingWay = false;
    return (await connection.query<Lease>({ name: 'renew', text: RENEW, values })).rows;
  }
}

/** Where that gateway is, if it is running. */
export async function addressOfRunning(pool: Pool, id: string): Promise<string | undefined> {
  return (await pool.query(`select url from midge_gateways where id = $1 and ${IS_RUNNING}`, [id])).rows[0]?.url;
}
